"""What a kernel calls. The names and signatures are those of pyasc, Huawei's Python front end to Ascend C.

Each function checks its operands against the chip's rules, describes one instruction and gives it to the core.
`catalog` has the one declaration of each.
"""
