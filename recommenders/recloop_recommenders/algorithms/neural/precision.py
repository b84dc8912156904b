"""Matrix products in bfloat16, four times as fast where the processor has it. Weights stay float32."""

import torch
from numba.core.codegen import get_host_cpu_features
from torch import Tensor

CPU_PRODUCTS = torch.bfloat16 if "+avx512bf16" in get_host_cpu_features() else torch.float32


def factor(values: Tensor) -> Tensor:
    """In the precision of products. Doubles, and all on a GPU, stay as they are."""
    return values.to(CPU_PRODUCTS) if is_cpu_single(values) else values


def product(left: Tensor, right: Tensor) -> Tensor:
    """`left @ right`. A matrix that is used again can be made a `factor` once."""
    result = factor(left) @ factor(right)
    return result.float() if result.dtype == torch.bfloat16 else result


def is_cpu_single(values: Tensor) -> bool:
    """Whether the CPU's own kernels take them."""
    return values.is_cpu and values.dtype == torch.float32
