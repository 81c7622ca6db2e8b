"""Taps as people save and paste them."""

import numpy as np
import pytest
from bombs import npy_header, write_sparse
from iq import TAPS, assert_close, channelize, decode, split, stored

PARTS = stored("<i2")
DATA = PARTS.tobytes()
EXPECTED = channelize(decode(PARTS), 8)


def taps_refusal(ferry, name):
    (ferry.folder / "in.ci16").write_bytes(DATA)
    return ferry.refuses(
        name, "channelize", "in.ci16", "--channels", 8, "-o", "y.npy", "--taps", name
    )


WORDS = [repr(float(tap)) for tap in TAPS]
BACKSLASH = ", \\"


def lines(separator, ending="", style="{}", words=WORDS):
    """The taps, eight to a line."""
    rows = [separator.join(map(style.format, words[at : at + 8])) for at in range(0, 39, 8)]
    return f"{ending}\n".join(rows)


def display():
    rows = lines("   ", words=[repr(1e3 * float(tap)) for tap in TAPS]).splitlines()
    groups = [
        f"  Columns {8 * n + 1} through {8 * n + 8}\n\n   {row}\n\n" for n, row in enumerate(rows)
    ]
    return ">> h\n\nh =\n\n   1.0e-03 *\n\n" + "".join(groups)


PASTED = {
    "python": f"import numpy\n\ntaps = [\n{lines(', ', ',  # more')},\n]\n",
    "tuple": f"taps: tuple = ({lines(', ', ',')})",
    "no brackets": "taps = " + lines(", ", ","),
    "numpy scalars": f"[{lines(', ', ',', 'np.float32({})')}]",
    "numpy repr": f"array([{lines(', ', ',')}],\n      dtype=float32)",
    "numpy print": f"[{lines(' ')}]",
    "numpy column": "[" + "\n ".join(f"[{word}]" for word in WORDS) + "]",
    "numpy row": f"h = np.array([[{lines(', ', ',')}]], dtype=np.float32)",
    "bracketed lines": "\n".join(f"[{word}]" for word in WORDS),
    "matlab": f"% Kaiser (beta 7)\nh = [{lines(' ', ' ...')}]';\n",
    "matlab column": "h = [" + ";\n".join(WORDS) + "];",
    "matlab display": display(),
    "c": "/* Order 38\n   1 section */\n#include <math.h>\nconst int N = 39;\n"
    f"static const float h[39] =\n{{\n{lines(', ', ', // more', '{}f')}\n}};\n",
    "c body": lines(", ", ",", "{}f"),
    "python body": lines(", ", ","),
    "c macro": f"#define N 39\n#define TAPS {{{lines(', ', BACKSLASH)}}}\n",
    "c++": f"std::vector<float> h{{{lines(', ', ',')}}};",
    "companion": f"self.taps = taps = [{', '.join(WORDS)}]\nprint(taps)\n",
    "ipython": f"In [3]: h\nOut[3]: array([{lines(', ', ',')}])  \n\nIn [4]: ",
    "json": f'{{"rate": 8000, "taps": [{", ".join(WORDS)}]}}',
    "yaml": f"taps: [{', '.join(WORDS)}]",
    "matlab single": f">> h\nh =\n  1\u00d739 single row vector\n {' '.join(WORDS)}\n>> ",
    "octave's save": "# name: h\n# rows: 1\n# columns: 39\n " + " ".join(WORDS),
    "title with settings": "rate = 48000, order = 38\n" + "\n".join(WORDS),
    "named column": "n,h\n" + "\n".join(f"{n},{word}" for n, word in enumerate(WORDS)),
    "title with the name": "low pass taps (39)\n" + " ".join(WORDS),
}
TAP_FILES = {
    **{form: text.encode() for form, text in PASTED.items()},
    "lines": "\n".join(WORDS).encode(),
    "list": f"[{', '.join(WORDS)}]\n".encode(),
    "windows": ("\ufeffLow pass\r\n\r\n" + "\r\n".join(WORDS).replace(".", ",")).encode(),
    "semicolons": ";".join(WORDS).replace(".", ",").encode(),
    "unicode text": "\r\n".join(["taps", *WORDS]).encode("utf-16"),
    "commented": ("# low pass\n" + " ".join(WORDS) + "\n\n").encode(),
    "gr_filter_design": f"restype,fir\nfs,32000.0\nntaps,39\ntaps,{','.join(WORDS)}\n".encode(),
}


@pytest.mark.parametrize("form", [*TAP_FILES, "column"])
def test_taps_as_people_save_them(ferry, form):
    (ferry.folder / "in.ci16").write_bytes(DATA)
    with open(ferry.folder / "фильтр 1.TXT", "wb") as file:
        if form == "column":
            np.save(file, TAPS.astype(">f8")[:, None])
        else:
            file.write(TAP_FILES[form])
    assert_close(split(ferry, "in.ci16", "--taps", "фильтр 1.TXT")[0], EXPECTED)


@pytest.mark.parametrize(
    ("taps", "words"),
    [
        (np.zeros(0), "0 taps"),
        (np.ones(3, complex), "complex"),
        (np.ones((2, 3)), "one list"),
        (np.array([1, np.nan]), "tap 1 is nan"),
        (np.array([1e300]), "finite float32"),
    ],
)
def test_unusable_taps(ferry, taps, words):
    np.save(ferry.folder / "bad.npy", taps)
    assert words in taps_refusal(ferry, "bad.npy")


@pytest.mark.parametrize(
    ("contents", "words"),
    [
        (b"", "0 taps"),
        (b"1,5\n", "one number or two"),
        (b"1,250\n2,500\n", "decimals or thousands"),
        (b"1 2\n3 4\n", "line 2: this has both rows and columns"),
        (b"0.5\n0.5j\n", 'line 2, field 1: "0.5j"'),
        (b"taps\n#DIV/0!\n0.2\n0.3\n", 'line 2, field 1: "#DIV/0!"'),
        (b"0.1\n#WERT!\n0.3\n", "line 2"),
        (b"0.1 #NV 0.3\n", "line 1"),
        (b'0.1\n""\n0.3\n', "line 2"),
        (b"taps\nabout 0.1\n0.2\n0.3\n", "line 2"),
        (b"O.1\n0.2\n0.3\n", "line 1"),
        (b"[0.1 0.2 0.3 ... 0.3 0.2 0.1]", "not printed"),
        (b"[0.1 0.2 0.3 ...\n 0.3 0.2 0.1]", "not printed"),
        (b"[0.1 0.2 ... 0.1]", '"..." is not a number'),
        (b"h = [0.1, 0.2,\n 0.3,", "line 1: the bracket here is never closed"),
        (b"b = [0.1, 0.2]\na = [1, 0.5]", "line 2: more follows"),
        (b"h = [1 2 1] / 4", "more follows"),
        (b"h = np.array([1, 2, 1],\n dtype=float) / 4", "line 2: more follows"),
        (b"h = [1 2 1];\nh = h / sum(h);", "line 2: more follows"),
        (b"b = [1 2 1]; a = [1 2];", "more follows"),
        (b"taps = 0.5 * [\n1\n2\n]", "line 1: this list is part of a formula"),
        (b"taps = fliplr([1\n2\n3])", "part of a formula"),
        (b"h = [0.1, sqrt(0.5)]", "is not a number"),
        (b"[[1, 2], [3, 4]]", "rows and columns"),
        (b"float h[4] = {1, 2, 1};", "declares 4 taps and holds 3"),
        ("0.1\n0.2\n".encode("utf-16-le"), "UTF-16 without a byte-order mark"),
        (TAPS.tobytes() + bytes(4), "not text"),
        (npy_header((10**12,), "<f4") + TAPS.tobytes(), "claims more than the 39"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_ambiguous_or_damaged_taps(ferry, contents, words):
    (ferry.folder / "bad").write_bytes(contents)
    assert words in taps_refusal(ferry, "bad")


def test_too_many_taps_are_refused_before_they_are_converted(ferry):
    name = write_sparse(ferry.folder / "taps.npy", npy_header((2**28,)), 2**28)
    assert "give from 1 to 67108864" in taps_refusal(ferry, name)


def test_a_lone_word_among_taps_gets_a_warning(ferry):
    (ferry.folder / "in.ci16").write_bytes(DATA)
    (ferry.folder / "taps").write_text("#lowpass\n0.1\n# half\n#0.5\n#Fehler\n0.3\n")
    assert "line 5 is skipped" in split(ferry, "in.ci16", "--taps", "taps")[1].stderr


def test_a_blank_line_among_taps_gets_a_warning(ferry):
    (ferry.folder / "in.ci16").write_bytes(DATA)
    for text, warned in [
        ("\n".join([*WORDS[:3], "", *WORDS[3:]]), True),
        ("\n\n".join(WORDS), False),
    ]:
        (ferry.folder / "taps").write_text(text)
        actual, result = split(ferry, "in.ci16", "--taps", "taps")
        assert_close(actual, EXPECTED)
        assert ("line 4 is blank" in result.stderr) == warned
