"""The project's C++ library, built once for each of libstdc++'s two ABIs."""

from cann_bench_pkg.cxx.compiler import ABI_FLAG, Compiler
from cann_bench_pkg.engine import Output, TreePlan
from cann_bench_pkg.toolkit import BuildContext, Toolkit
from cann_bench_pkg.util.file_tree import File
from cann_bench_pkg.vendor_tree.layout import get_abi_include_directory, get_abi_library_directory


def plan_library(context: BuildContext, toolkit: Toolkit) -> TreePlan:
    library = context.project.library
    if not library:
        return {}
    sources = context.project.sources
    file_name = f"lib{library.name}.so"
    toolkit_options = toolkit.get_extension_options()
    toolkit_headers = toolkit.get_extension_inputs()
    compiler = Compiler(sources, system_directories=toolkit_options.includes)
    compile_flags = ["-std=c++17", "-O2", "-fPIC", *library.options.compile_flags]
    compile_flags += [f"-I{directory}" for directory in toolkit_options.includes]
    link_flags = ["-shared", "-s", f"-Wl,-soname,{file_name}", *library.options.link_flags]
    link_flags += [flag for flag in toolkit_options.link_flags if flag.startswith("-L")]

    plan: dict[str, File | Output] = {}
    for abi in (0, 1):
        objects = [
            compiler.compile_object(
                source,
                [*compile_flags, f"{ABI_FLAG}{abi}"],
                label=f"compile {source} for ABI {abi}",
                generated=toolkit_headers,
            )
            for source in library.sources
        ]
        plan[f"{get_abi_library_directory(abi)}/{file_name}"] = compiler.link_objects(
            file_name, objects, link_flags, label=f"link {file_name} for ABI {abi}"
        )
        for install_path, header in library.headers.items():
            plan[f"{get_abi_include_directory(abi)}/{install_path}"] = sources.read_file(header)
    return plan
