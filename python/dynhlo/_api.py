"""The public C API, as ctypes sees it. A test holds every declaration against the headers."""

import ctypes
import os
from ctypes import CFUNCTYPE, c_char_p, c_double, c_int32, c_int64, c_size_t, c_uint64, c_void_p
from pathlib import Path
from typing import Any

C_TYPES: dict[str, Any] = {
    "-": None,
    "p": c_void_p,
    "s": c_char_p,
    "i": c_int32,
    "l": c_int64,
    "z": c_size_t,
    "u": c_uint64,
    "d": c_double,
}

# Functions by their signature, "result(arguments)", and without their "hlo_".
_FUNCTIONS = {
    "-(p)": """
        arrays_free error_free free builder_free builder_keep_unused_checks inference_free
        literal_release module_release
        executable_release registry_free
    """,
    "-(pssi)": "builder_set_source",
    "i(p)": "error_code literal_is_shared shape_type",
    "i(pz)": "shape_is_dynamic",
    "p(ipzpp)": "literal_new",
    "p(ipzpppp)": "literal_wrap",
    "p(is)": "error_new",
    "p(p)": """
        builder_error builder_take_error inference_new literal_retain literal_shape literal_data
        module_retain module_entry computation_root op_shape replica_id partition_id
        executable_retain registry_new shape_dims module_op_to_pad
    """,
    "p(pi)": "min_value max_value",
    "p(pid)": "constant_float",
    "p(pil)": "constant_int",
    "p(pip)": "literal_convert",
    "p(pipl)": "iota_to",
    "p(pipp)": "module_write literal_write rng_bit_generator",
    "p(pippz)": "array_shape",
    "p(pipzl)": "list_empty",
    "p(pipzp)": "constant",
    "p(pipzpl)": "list_reserve",
    "p(pis)": "module_save",
    "p(plps)": "parameter",
    "p(pp)": """
        build_computation import constant_literal zeros_like nonzero unique list_pop list_length
        list_stack list_concat abs acos acosh asin asinh atan atanh cbrt ceil clz cos cosh erf exp
        exp2 expm1 floor imag is_finite log log1p log2 logistic neg not population_count real round
        round_nearest_even rsqrt sign sin sinh sqrt tan tanh conj copy domain optimization_barrier
        shape_to_string stop_gradient executable_plan padded
    """,
    "p(ppi)": """
        shape_vector list_element_shape convert_element_type bitcast_convert_type cholesky
    """,
    "p(ppil)": "arg_max arg_min",
    "p(ppip)": "infer",
    "p(ppipz)": "fft",
    "p(ppl)": """
        size_at set_bound list_from_tensor iota get_dimension_size remove_dynamic_dimension
        get_tuple_element
    """,
    "p(ppli)": "cumsum top_k",
    "p(ppll)": "set_dimension_bound reduce_precision",
    "p(ppllll)": "slice_in_dim",
    "p(pplp)": "all_gather all_to_all vmap",
    "p(pplz)": "collapse",
    "p(ppp)": """
        build build_module set_all_dimension_sizes conform resize resize_like tie reshape_to tile
        list_push list_get list_gather add sub mul mulhi div rem pow max min atan2 complex and or
        xor shift_left shift_right_arithmetic shift_right_logical eq ne ge gt le lt dot
        add_dependency infeed outfeed collective_broadcast collective_permute compile jvp vjp grad
        jacobian hessian
    """,
    "p(pppi)": "stochastic_convert_type",
    "p(pppii)": "compare",
    "p(pppiiii)": "triangular_solve",
    "p(pppl)": "set_dimension_size_with_rebound take boolean_mask set_dimension_size",
    "p(pppli)": "send recv",
    "p(ppplll)": "pad_in_dim",
    "p(ppplp)": "reduce_scatter",
    "p(pppp)": """
        broadcast_to broadcast_like range slice_window update_window list_set select clamp fma
        dot_general while rng_uniform rng_normal all_reduce collective_reduce
    """,
    "p(ppppdl)": "batch_norm_training",
    "p(ppppp)": "slice_range gather_windows conv",
    "p(pppppl)": "slice_range_in_dim",
    "p(pppppll)": "ragged_dot",
    "p(pppppp)": """
        pad_by dynamic_conditional smart_conditional dynamic_while scaled_dot conditional
    """,
    "p(ppppppdl)": "batch_norm_inference batch_norm_grad",
    "p(ppppppp)": "select_and_scatter",
    "p(pppppppp)": "ragged_all_to_all",
    "p(ppppppz)": "pad",
    "p(pppppz)": "slice gather",
    "p(ppppz)": "dynamic_switch dynamic_slice dynamic_update_slice switch",
    "p(ppppzpp)": "scatter",
    "p(ppps)": "snapshot_save",
    "p(pppz)": "inline broadcast reshape transpose rev call",
    "p(pppzp)": "broadcast_in_dim dynamic_reshape",
    "p(pppps)": "check_range",
    "p(pppzpp)": "copy_op reduce_window",
    "p(pppzppz)": "reduce",
    "p(ppspz)": "assert reduce_by",
    "p(ppz)": "tuple_shape size_vector tuple after_all",
    "p(ppzi)": "comparator",
    "p(ppzl)": "concat_in_dim",
    "p(ppzp)": "arrays_new map",
    "p(ppzpli)": "sort",
    "p(ppzpp)": "infer_size run",
    "p(ppzs)": "literal_save",
    "p(ppzzpli)": "scan",
    "p(ps)": "builder_fail shape_of",
    "p(psi)": "reducer",
    "p(pspp)": "registry_add",
    "p(pspzpp)": "custom_call",
    "p(pz)": """
        arrays_value literal_tuple_element module_computation computation_parameter computation_op
        op_operand op_callee shape_tuple_element
    """,
    "p(pzip)": "literal_read",
    "p(pzp)": "literal_tuple",
    "p(pzpp)": "module_read",
    "p(pzpppz)": "arrays_match",
    "p(sp)": "builder_new",
    "p(pzs)": "bytes_save",
    "p(spp)": "arrays_load module_load",
    "p(sppp)": "snapshot_load",
    "s()": "version",
    "s(i)": "type_name",
    "s(p)": "error_message module_name computation_name op_name op_opcode op_source_name",
    "s(pi)": "status_message",
    "s(pp)": "op_source",
    "s(pz)": "arrays_name",
    "z(i)": "type_size",
    "z(p)": """
        arrays_count module_computation_count computation_parameter_count computation_op_count
        op_index op_operand_count op_callee_count shape_rank shape_tuple_size
    """,
}
SIGNATURES = {name: key for key, names in _FUNCTIONS.items() for name in names.split()}

# These can take long, so they release the GIL. The rest keep it, since taking it back from a busy
# thread costs milliseconds.
_SLOW = """
    run compile module_read module_load module_write module_save snapshot_load snapshot_save
    arrays_load arrays_match literal_save jvp vjp grad jacobian hessian vmap padded
""".split()

_CALLBACKS = {
    "should_stop": "i(p)",
    "infeed": "p(pppp)",
    "outfeed": "p(ppp)",
    "observe": "p(pppzp)",
    "profile": "-(pspzud)",
    "custom_call_function": "p(pppzpzp)",
    "build_function": "p(ppp)",
}

# The fields after struct_size.
_STRUCTS = {
    "read_options": """
        format:i name:s bound:l bounds:p bound_count:z arguments:p argument_count:z memory_limit:u
        entry:s platforms:s vjp_order:l
    """,
    "arrays_options": "memory_limit:u copy:i map:l skip_unsupported:l",
    "match_options": "cast:i",
    "compile_options": "engine:i threads:i strict:i isa:s registry:p memory_limit:u codegen:s",
    "run_options": """
        memory_limit:u timeout_seconds:d seed:u peak_bytes:p context:p should_stop:p infeed:p
        outfeed:p observe:p profile:p
    """,
    "derivative_options": "wrt:p wrt_count:z batch:l trip_bound:l reverse:i",
    "vmap_options": "in_axes:p in_axis_count:z is_dynamic:i",
    "indexing": """
        window_dims:p window_dim_count:z collapsed_dims:p collapsed_dim_count:z index_map:p
        index_map_count:z operand_batching_dims:p index_batching_dims:p batching_dim_count:z
        index_vector_dim:l indices_are_sorted:i unique_indices:i
    """,
    "window": """
        rank:z sizes:p strides:p padding_low:p padding_high:p base_dilations:p window_dilations:p
        reversals:p same_padding:i
    """,
    "dot_options": """
        lhs_contracting:p rhs_contracting:p contracting_count:z lhs_batch:p rhs_batch:p
        batch_count:z result_type:i
    """,
    "conv_options": """
        input_dims:p kernel_dims:p output_dims:p feature_group_count:l batch_group_count:l
        result_type:i
    """,
    "custom_call_options": """
        config:p config_size:z computations:p computation_count:z literal:p has_side_effect:i
    """,
    "replica_groups": "ids:p group_count:z group_size:z channel:l use_global_device_ids:i",
}

# Each name is its constant's, in lower case and without the prefix that its group shares.
ENGINES = {"fast": 0, "reference": 1}
FORMATS = {"auto": 0, "text": 1, "proto": 2, "stablehlo": 3}
QUESTIONS = {"lower_bound": 0, "upper_bound": 1, "constant_value": 2, "is_dynamic": 3}
DIRECTIONS = {"eq": 0, "ne": 1, "ge": 2, "gt": 3, "le": 4, "lt": 5}
FFT_TYPES = {"fft": 0, "ifft": 1, "rfft": 2, "irfft": 3}
TRANSPOSITIONS = {"no_transpose": 1, "transpose": 2, "adjoint": 3}
RNG_ALGORITHMS = {"default": 0, "three_fry": 1, "philox": 2}
NOT_MAPPED = -1


def _types_of(signature: str) -> list[Any]:
    return [C_TYPES[letter] for letter in signature if letter not in "()"]


def _struct_type(name: str, fields: str) -> type[ctypes.Structure]:
    pairs = [field.split(":") for field in f"struct_size:z {fields}".split()]
    members = {"_fields_": [(field, C_TYPES[letter]) for field, letter in pairs], "__slots__": ()}
    return type(name, (ctypes.Structure,), members)


CALLBACKS = {name: CFUNCTYPE(*_types_of(signature)) for name, signature in _CALLBACKS.items()}
STRUCTS = {name: _struct_type(name, fields) for name, fields in _STRUCTS.items()}
LIBRARY_PATH = Path(os.environ.get("DYNHLO_LIBRARY") or Path(__file__).with_name("libdynhlo.so"))


class _Library:
    """`lib.run` is hlo_run. Each function is bound when it is first used."""

    def __init__(self) -> None:
        try:
            self._quick = ctypes.PyDLL(str(LIBRARY_PATH.absolute()))
            self._slow = ctypes.CDLL(str(LIBRARY_PATH.absolute()))
        except OSError as error:
            raise ImportError(
                f"dynhlo cannot open its library: {error}. It needs the system's protobuf-c, SLEEF,"
                " zlib and cJSON. In a checkout, set DYNHLO_LIBRARY to build/libdynhlo.so."
            ) from None

    def __getattr__(self, name: str) -> Any:
        function = getattr(self._slow if name in _SLOW else self._quick, f"hlo_{name}")
        function.restype, *function.argtypes = _types_of(SIGNATURES[name])
        setattr(self, name, function)
        return function


lib = _Library()
