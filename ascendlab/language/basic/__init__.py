"""The basic calls: each is one instruction of the chip, or sets one of its registers."""
