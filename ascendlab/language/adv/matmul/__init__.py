"""`Matmul`: `client` is what a kernel calls, `engine` what the cube core then does, and `server` joins the two."""
