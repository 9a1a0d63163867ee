"""Each check watches instructions go by, and words its own findings. None of them changes a byte of memory."""
