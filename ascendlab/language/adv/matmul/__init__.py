"""`Matmul`. A kernel calls `settings` and `client`, the cube core runs `engine`, and `server` joins the two."""
