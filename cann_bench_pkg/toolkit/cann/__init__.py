"""The toolkit that builds with an installed CANN, 8.1 or later."""

from cann_bench_pkg.toolkit.cann.installation import Installation
from cann_bench_pkg.toolkit.cann.root_search import find_cann_root, require_cann_root
from cann_bench_pkg.toolkit.cann.toolkit import CannToolkit

__all__ = ["CannToolkit", "Installation", "find_cann_root", "require_cann_root"]
