"""The package's ctypes declarations agree with the C headers, as the C++ compiler sees those."""

import ctypes
import re
import subprocess

from harness import ROOT
from tcc import _capi, _structs

PRELUDE = """
#include <tcc/checkpoint.h>
#include <tcc/generate.h>
#include <tcc/saver.h>
#include <tcc/training.h>
#include <string_view>
#include <type_traits>

template <typename T> constexpr char kind = std::is_pointer_v<T> ? 'p'
    : std::is_floating_point_v<T> ? 'd' : '0' + sizeof(T);
template <> constexpr char kind<void> = 'v';
template <typename Result, typename... Arguments>
constexpr bool has(Result (*)(Arguments...), std::string_view wanted) {
  const char kinds[] = {kind<Result>, kind<Arguments>..., 0};
  return wanted == kinds;
}
"""


def kind(declared):
    if declared is None:
        return "v"
    if declared is ctypes.c_double:
        return "d"
    is_pointer = declared in (ctypes.c_void_p, ctypes.c_char_p) or hasattr(declared, "contents")
    return "p" if is_pointer else str(ctypes.sizeof(declared))


def test_functions_and_structs():
    claims = [
        f'has(tcc_{name}, "{"".join(map(kind, signature))}")'
        for name, signature in _capi._SIGNATURES.items()
    ]
    structs = {name: s for name, s in vars(_structs).items() if hasattr(s, "_fields_")}
    for name, struct in structs.items():
        in_c = "tcc" + re.sub("([A-Z])", r"_\1", name).lower()
        for field, declared in struct._fields_:
            claims.append(f"offsetof({in_c}, {field}) == {getattr(struct, field).offset}")
            claims.append(f"kind<decltype({in_c}::{field})> == '{kind(declared)}'")
    source = PRELUDE + "".join(f"static_assert({claim});\n" for claim in claims)
    command = ["c++", "-std=c++17", "-fsyntax-only", f"-I{ROOT}/runtime/include", "-xc++", "-"]
    done = subprocess.run(command, input=source, capture_output=True, text=True, check=False)
    assert structs and done.returncode == 0, done.stderr
