"""The cube core's instructions: from GM to L1, on to L0A and L0B, through Mmad into L0C, and out by Fixpipe."""
