from typing import Annotated

import typer

from cann_bench_pkg.cli.output import format_size, format_table, log_message
lazy from cann_bench_pkg.cache.content_store import ContentStore, parse_size

app = typer.Typer(
    name="cache",
    no_args_is_help=True,
    help="Inspect or empty the build cache.\n\n"
    "It is in $CANNPKG_CACHE_DIR, or else in the user cache directory. Its size limit is "
    "$CANNPKG_CACHE_SIZE.\n\nExample: cannpkg cache info",
)


@app.command("info")
def show_cache_info() -> None:
    """Show the cache's directory, size and size limit.

    Example: cannpkg cache info
    """
    cache = _open_cache()
    usage = cache.compute_disk_usage()
    rows = {
        "Directory": cache.directory,
        "Files": usage.file_count,
        "Size": format_size(usage.size),
        "Limit": format_size(cache.size_limit),
    }
    print(format_table(rows.items()))


@app.command("prune")
def prune_cache(
    max_size: Annotated[
        str | None, typer.Option(metavar="SIZE", help="The target size. Default: the size limit.")
    ] = None,
) -> None:
    """Remove the least recently used files until the cache is within its limit.

    Example: cannpkg cache prune --max-size=500M
    """
    cache = _open_cache()
    _shrink_cache(cache, parse_size(max_size) if max_size else cache.size_limit)


@app.command("clear")
def clear_cache() -> None:
    """Remove every file that cannpkg stored in the cache. Other files are kept.

    Example: cannpkg cache clear
    """
    _shrink_cache(_open_cache(), 0)


def _open_cache() -> ContentStore:
    return ContentStore(None, log_message)


def _shrink_cache(cache: ContentStore, max_bytes: int) -> None:
    removed = cache.evict_entries(max_bytes)
    print(f"Removed {removed.file_count} files, {format_size(removed.size)}.")
    if cache.compute_disk_usage().size > max_bytes:
        log_message("The remaining files are in use by a running build.")
