from cann_bench_pkg.cli import main

main()
