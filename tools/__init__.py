"""Scripts for working on the project. They may import `benchmarks`, which never imports them."""
