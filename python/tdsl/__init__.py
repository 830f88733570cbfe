"""A tensor compiler: tensor programs, and ONNX, TFLite, Paddle and GGUF models, as native code.

>>> tdsl.compile("model.onnx")(x)
"""

from ._compile import CompiledModule, compile
from ._core import Error
from ._core import version as __version__
from ._language_model import LanguageModel
from ._module import Argument, ConversionWarning, Function, Module, load
from ._quantize import LayerReport, OutputReport, QuantizeReport, quantize

__all__ = [
    "Argument",
    "CompiledModule",
    "ConversionWarning",
    "Error",
    "Function",
    "LanguageModel",
    "LayerReport",
    "Module",
    "OutputReport",
    "QuantizeReport",
    "__version__",
    "compile",
    "load",
    "quantize",
]
