"""The GPU kit: packed where pgc is built, and run where there is a GPU. See docs/gpu.md."""
