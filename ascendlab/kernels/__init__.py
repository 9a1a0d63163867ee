"""Operators, each a kernel on the model with its host code. Read them as worked examples.

Each module's `run` is right for any shape. Where Huawei publishes a sample, `run_original` behaves as that sample
does, flaws included.
"""

from ascendlab.kernels import add, attention, cos, hypot_grad, layernorm, matmul, matmul_relu, rmsnorm, softmax, sscal

__all__ = ["add", "attention", "cos", "hypot_grad", "layernorm", "matmul", "matmul_relu", "rmsnorm", "softmax", "sscal"]
