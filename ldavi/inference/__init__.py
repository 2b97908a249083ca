"""The numerical core, in JAX. docs/architecture.md maps its files."""

from ldavi.inference.programs import enable_compile_cache

__all__ = ["enable_compile_cache"]
