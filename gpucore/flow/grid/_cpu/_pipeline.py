"""Numba's compiler, less the work that plain loops over numbers do not need. It saves a third of the wait.

This reaches below Numba's public interface, so a version that it was not tested with gets the stock compiler.
"""

import gc
import operator
from typing import Any

import numba
from numba import types
from numba.core import codegen, compiler, compiler_machinery, ir, untyped_passes
from numba.extending import intrinsic

NEWEST_TESTED = (0, 68)

# They serve closures, array expressions, `with` blocks and literals, and each walks the whole function.
_UNUSED_PASSES = {
    "with_lifting", "inline_closure_likes", "inline_inlinables", "find_literally", "literal_unroll",
    "LiteralPropagation", "inline_overloads", "nopython_rewrites",
}  # fmt: skip


def _choice(prefers: Any) -> Any:
    def typed(typing: Any, first: Any, second: Any) -> Any:
        kind = typing.unify_types(first, second)

        def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
            compare = context.get_function(prefers, types.boolean(kind, kind))
            return builder.select(compare(builder, arguments[::-1]), *arguments[::-1])

        return kind(kind, kind), generate

    return intrinsic(typed)


_CHOICES = {min: _choice(operator.lt), max: _choice(operator.gt)}


@compiler_machinery.register_pass(mutates_CFG=False, analysis_only=False)
class _InlineMinAndMax(compiler_machinery.FunctionPass):  # type: ignore[misc]
    """Numba's own `min` and `max` are functions, which it compiles anew for each pair of types."""

    _name = "gpucore_inline_min_and_max"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        blocks = state.func_ir.blocks.values()
        values = {step.target.name: step.value for block in blocks for step in block.find_insts(ir.Assign)}
        for call in (call for block in blocks for call in block.find_exprs("call") if len(call.args) == 2):
            callee = values.get(call.func.name)
            if isinstance(callee, ir.Global) and callee.value in _CHOICES:
                callee.value = _CHOICES[callee.value]
        return True


_resolve_call = types.Function.get_call_type
_resolved: dict[tuple[Any, ...], tuple[Any, Any]] = {}


def _resolve_arithmetic_once(function: Any, typing: Any, arguments: Any, keywords: Any) -> Any:
    """At each `+`, Numba would search all that it knows of addition, down to NumPy's loops for dates."""
    is_operator = getattr(function.typing_key, "__module__", None) == "_operator"
    if not is_operator or not all(isinstance(one, types.Number | types.Boolean) for one in arguments):
        return _resolve_call(function, typing, arguments, keywords)
    # By identity, since resolving leaves a note in `function`. The entry keeps that alive.
    key = id(function), *arguments
    if key not in _resolved:
        _resolved[key] = function, _resolve_call(function, typing, arguments, keywords)
    return _resolved[key][1]


class _HelperLibrary(codegen.JITCodeLibrary):  # type: ignore[misc]
    def _optimize_final_module(self) -> None:
        """Each kernel optimises its own copy of a helper, so the original needs no machine code."""
        self._shared_module = self._final_module.clone()
        for original, copy in zip(self._final_module.functions, self._shared_module.functions, strict=True):
            if not original.is_declaration and original.linkage.name in ("external", "linkonce_odr"):
                original.linkage, copy.linkage = "available_externally", "linkonce_odr"


class _KernelCompiler(compiler.Compiler):  # type: ignore[misc]
    def define_pipelines(self) -> list[Any]:
        (manager,) = super().define_pipelines()
        manager.passes = [step for step in manager.passes if step[0].name() not in _UNUSED_PASSES]
        manager.add_pass_after(_InlineMinAndMax, untyped_passes.IRProcessing)
        manager.finalize()
        return [manager]

    def compile_extra(self, function: Any) -> Any:
        # Numba compiles under a lock, so other threads never meet the replacement.
        was_collecting, resolve = gc.isenabled(), types.Function.get_call_type
        types.Function.get_call_type = _resolve_arithmetic_once
        gc.disable()  # Collecting takes a tenth of the time.
        try:
            return super().compile_extra(function)
        finally:
            types.Function.get_call_type = resolve
            if was_collecting:
                gc.enable()

    # Python maps and unmaps memory whenever a call crosses the end of a 16 kB block of frames, which in a hot
    # spot costs half a second. A frame this large opens a block that has room for all the calls under it.
    compile_extra.__code__ = compile_extra.__code__.replace(co_stacksize=2**16)


class _HelperCompiler(_KernelCompiler):
    def define_pipelines(self) -> list[Any]:
        self.state.library = _HelperLibrary(self.state.targetctx.codegen(), self.state.func_id.func_qualname)
        return super().define_pipelines()


_IS_TESTED = numba.version_info.short <= NEWEST_TESTED
KERNEL_COMPILER = _KernelCompiler if _IS_TESTED else compiler.Compiler
HELPER_COMPILER = _HelperCompiler if _IS_TESTED else compiler.Compiler
