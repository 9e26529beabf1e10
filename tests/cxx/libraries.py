"""Builds the libraries that test programs link to."""

from tests.support import run_program


def write_library(path, value, *, function="f", is_thin=False):
    """Write an object file, an archive or a shared library in which `function` returns `value`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    output_path = path.with_name(f"{path.stem}.o") if path.suffix == ".a" else path
    mode = "-shared" if path.suffix == ".so" else "-c"
    source = f"int {function}() {{ return {value}; }}"
    run_program("g++", "-xc++", "-fPIC", mode, "-", "-o", output_path, input=source)
    if path.suffix == ".a":
        path.unlink(missing_ok=True)
        run_program(
            "ar", "rcsT" if is_thin else "rcs", path.name, output_path.name, cwd=path.parent
        )
