"""Questions to a finished trace: what it used, who touched what, how long it would take, and why a result is wrong."""
