import json
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import scipy.io

import neuralphy
from neuralphy import tables
from neuralphy.errors import InputError
from support.commands import neuralphy as command
from support.commands import python

RNG = np.random.default_rng(0)
X = RNG.normal(size=(40, 2))
Z = X @ [1, 1j]
H = RNG.normal(size=(24, 8, 2)) @ [1, 1j]
CELLS = RNG.poisson(5, (40, 2))
QAM = neuralphy.load("qam-16").points
ORDER = RNG.permutation(16)
DATES = pd.date_range("2024-01-01", periods=40, freq="s")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(text, kind, columns=None, encoding="utf-8"):
    with open("t.csv", "w", encoding=encoding, newline="") as file:  # noqa: PTH123
        file.write(text)
    values = tables.read("t.csv", kind, columns).values
    return values.view(float) if kind == "points" else values


def csv(**columns):
    return pd.DataFrame(columns).to_csv(index=False)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(("sep", "decimal"), [",.", ";,", "\t.", "\t,", "|.", ",,"])
@pytest.mark.parametrize("index", ["count", "filtered", "shuffled", "dates", "named", "two"])
def test_a_dataframes_index_is_never_data(index, sep, decimal, encoding):
    labels = {
        "count": None,
        "filtered": np.sort(RNG.choice(99, 40, replace=False)),
        "shuffled": RNG.permutation(40),
        "dates": DATES,
        "named": pd.Index(np.arange(40) / 8, name="Time (µs)"),
        "two": pd.MultiIndex.from_product([range(4), range(10)]),
    }[index]
    for names in None, ["a", "b"]:
        text = pd.DataFrame(X, labels, names).to_csv(sep=sep, decimal=decimal)
        assert np.array_equal(read(text.replace("\n", "\r\n"), "samples", None, encoding), X)


@pytest.mark.parametrize("index", [True, False])
@pytest.mark.parametrize("names", [None, range(-4, 4), [-4, -3, -2, -1, 1, 2, 3, 4], "abcdefgh"])
def test_responses_keep_their_carriers(names, index):
    text = pd.DataFrame(H, columns=names and list(names)).to_csv(index=index)
    assert np.array_equal(read(text, "responses"), H)


def test_responses_may_be_pairs_of_columns():
    parts = {f"{n}{k}": f(H[:, k]) for k in range(8) for n, f in (("re", np.real), ("im", np.imag))}
    assert np.array_equal(read(csv(**parts), "responses"), H)


@pytest.mark.parametrize("name", ["bits", "Label", "symbol", "index", "Gray code", "k"])
@pytest.mark.parametrize("style", ["0b{:04b}", "{:04b}", "{:b}", "0x{:X}", "{:x}", "{}", "{}.0"])
def test_labels_give_the_order(name, style):
    labels = {name: [style.format(label) for label in ORDER]}
    assert np.array_equal(read(csv(**labels, I=QAM[ORDER, 0], Q=QAM[ORDER, 1]), "points"), QAM)


@pytest.mark.parametrize(
    "header",
    [
        "id,x,y",
        "Point,y,x",
        "I,Q,Magnitude",
        "x,y,Energy",
        "No.,In-phase (V),Quadrature (V),Phase",
        "Re(s),Im(s),Probability",
        "imagPart,realPart",
    ],
)
def test_names_choose_the_coordinates(header):
    def column(name):
        if name in ("id", "Point", "No."):
            return np.arange(1, 17)
        if name in ("x", "I") or name.lower().startswith(("re", "in-")):
            return QAM[:, 0]
        return QAM[:, 1] if name[0] in "yQ" or name.lower()[:2] == "im" else np.hypot(*QAM.T)

    assert np.array_equal(read(csv(**{n: column(n) for n in header.split(",")}), "points"), QAM)


@pytest.mark.parametrize(
    "clock",
    [
        {"time": np.arange(40) // 3},
        {"t": np.arange(40) / 10},
        {"Timestamp (ms)": np.arange(40) % 7},
        {"when": DATES},
        {"Date": np.full(40, 20240101)},
        {"sample": np.arange(40) % 8},
        {"t": np.arange(40)[::-1]},
        {"busy": np.arange(40) % 3 > 0},
        {"day": np.ones(40, int)},
        {"slot": np.arange(40)},
        {"Frame number": np.arange(40)},
    ],
)
@pytest.mark.parametrize("total", [False, True])
def test_a_time_is_no_class_and_a_total_is_no_slot(clock, total):
    last = "Total,{},{}\n".format(*CELLS.sum(axis=0)) * total
    text = csv(**clock, web=CELLS[:, 0], frame_size=CELLS[:, 1]) + last
    assert np.array_equal(read(text, "traces"), CELLS)


@pytest.mark.parametrize(
    ("text", "kind", "cause", "columns", "expected"),
    [
        ("0,1\n5,3\n2,7\n", "samples", "header or data", "0,1", [[5, 3], [2, 7]]),
        ("0,1\n5,3\n2,7\n", "points", "header or data", "1..2", [[0, 1], [5, 3], [2, 7]]),
        ("0\n0.5\n1.5\n", "samples", "header or data", "0", [[0.5], [1.5]]),
        ("0,5\n0,3\n1,9\n1,2\n2,4\n", "traces", "'1' only rises", [2], [[5], [3], [9], [2], [4]]),
        ("0\n" + "7\n9\n" * 10, "traces", "header or data", "0", [[7], [9]] * 10),
        ("v1,v2,v3\n5,2,7\n", "samples", "transposed", "rows", [[5], [2], [7]]),
        ("u,v,norm\n3,4,5\n0,2,2\n", "points", "be coordinates", "u,v", [[3, 4], [0, 2]]),
        ("z,weight\n1j,3\n2j,5\n", "points", "is real", "z", [[0, 1], [0, 2]]),
        ("a,b,Total\n5,3,8\n2,7,9\n", "traces", "derived from the others", "b,A", [[3, 5], [7, 2]]),
        ("I,Q,T\n1,2,5\n3,4,1\n", "samples", "beside I and Q", "all", [[1, 2, 5], [3, 4, 1]]),
        ("1,5,3,2\n4,4,8,1\n", "points", "transposed", "rows", [[1, 4], [5, 4], [3, 8], [2, 1]]),
        ("3,9\n1,5\n0,7\n2,6\n", "points", "may hold labels", "label=1,2", [[7], [5], [6], [9]]),
        ("i1,q1,i2,q2\n1,2,3,4\n", "signal", "more columns", "i2,q2", [[3 + 4j]]),
        ("7,1j\n3,2j\n", "responses", "is real", "2", [[1j], [2j]]),
    ],
)
def test_what_could_be_two_things_is_refused_until_columns_settle_it(
    text, kind, cause, columns, expected
):
    with pytest.raises(InputError, match=f"{cause}.*--columns"):
        read(text, kind)
    assert read(text, kind, columns).tolist() == expected


@pytest.mark.parametrize(
    ("text", "kind", "cause"),
    [
        ("120,30\n98,41\n110,35\n87\n", "traces", "line 4 is short"),
        ("120,30\n98,41,5\n110,35\n87,2\n", "traces", "line 2 has more cells"),
        ("120\n98,41\n110\n87\n", "traces", "line 2 has more cells"),
        ("cells\n120,30\n98,41\n", "traces", "one number or two"),
        ("1,05\n2,5\n", "samples", "one number or two"),
        ("a;b\n1.234;0,5\n2;1,5\n", "samples", "'1.234' is not a number"),
        ("a;b\n1.234;5\n980;3\n", "traces", "decimals or thousands"),
        ('1,2,"\n",3,4\n5,6\n', "samples", "quotation mark"),
        ("time,a\n0,5\n1,3\nSumme,8\n", "traces", "'Summe' is not a number"),
        ("5,2\n3,1\n4,4\n12,7\n", "traces", "sum of the others"),
        ("a,b\n5%,2\n7%,1\n", "samples", "'5%' is not a number"),
        ("I,Q\n0.5,\n1.5,\n", "points", "nothing in column 2"),
        ("1j,,2j\n3j,,1j\n", "responses", "nothing in column 2"),
        ("I,Q\n1,2,3\n4,5,6\n", "points", "2 names, and the rows below have 3"),
        ("symbol,I,Q\n5,1,2\n0,3,4\n", "points", "each of 0 to 1 once"),
        ("label,I,Q\ns1,1,2\ns0,3,4\n", "points", "each of 0 to 1 once"),
        ("mag,phase_deg\n1,0\n1,90\n", "points", "polar"),
        ("r,θ\n1,0\n1,90\n", "signal", "polar"),
        ("b1,b0,I,Q\n0,1,1,2\n0,0,3,4\n1,1,5,5\n1,0,2,1\n", "points", "columns b1, b0"),
        ("time\n1\n2\n", "samples", "only labels, indices, dates or times"),
    ],
)
def test_a_misleading_table_is_refused(text, kind, cause):
    with pytest.raises(InputError, match=cause):
        read(text, kind)


@pytest.mark.parametrize(
    "text",
    [
        "I,Q\n1.5,2\n3,1\n",
        "a,b\n1.5,2\n3,1\n",
        "% Q I\n2 1.5\n1 3\n",
        "#Q,I\n2,1.5\n1,3\n",
        "# remark\n" * 300 + "1.5,2\n3,1\n",
        "a,b,used\n1.5,2,True\n3,1,False\n",
        "16-QAM\n1.5,2\n3,1\n",
        "sep=;\nx;y\n1,5;2\n3;1\n",
        "# Created by Octave\n# rows: 2\n# columns: 2\n 1.5 2\n 3 1\n",
    ],
)
def test_a_title_is_no_point_and_a_coordinate_is_no_label(text):
    assert read(text, "points").tolist() == [[1.5, 2], [3, 1]]


def test_a_long_row_is_found_anywhere():
    for line in 300, 26_215, 32_769:
        for extra in ",3", ",3,4,5", ",,3":
            rows = ["5,2"] * 33_000
            rows[line - 1] += extra
            with pytest.raises(InputError, match=f"line {line} has more cells"):
                read("\n".join(rows), "traces")


def test_every_format_gives_the_same_signal():
    signal = Z.astype(np.complex64).astype(complex)
    scipy.io.savemat("row.mat", {"x": signal, "fs": 1e6, "note": "text"})
    scipy.io.savemat("parts.mat", {"Q": signal.imag, "I": signal.real})
    np.savez("a.npz", x=signal)
    np.save("row.npy", signal[None])
    np.savetxt("row.csv", signal[None], delimiter=",")
    np.savetxt("iq.dat", signal.view(float).reshape(-1, 2), header="I Q")
    for name in "a.cf32", "a.bin":
        signal.astype(np.complex64).tofile(name)
    for name in "row.mat", "parts.mat", "a.npz", "row.npy", "row.csv", "iq.dat", "a.cf32":
        for kind in "signal", "samples":
            assert np.array_equal(tables.read(name, kind).values[:, 0], signal), name
    with pytest.raises(InputError, match=r"file_sink.*--columns complex64"):
        tables.read("a.bin", "samples")
    assert np.array_equal(tables.read("a.bin", "samples", "complex64x4").values.ravel(), signal)


@pytest.mark.parametrize("frames", [40, 1000])
def test_responses_with_a_column_for_each_frame_are_refused(frames):
    responses = RNG.normal(size=(frames, 64, 2)) @ [1, 1j]
    scipy.io.savemat("a.mat", {"H": responses.T})
    with pytest.raises(InputError, match="transposed"):
        tables.read("a.mat", "responses")
    assert np.array_equal(tables.read("a.mat", "responses", "rows").values, responses)


def test_a_variable_is_chosen_by_its_name():
    scipy.io.savemat("a.mat", {"H": H, "G": H[:5]})
    with pytest.raises(InputError, match="arrays H, G"):
        tables.read("a.mat", "responses")
    assert np.array_equal(tables.read("a.mat", "responses", "H,2..4").values, H[:, 1:4])


@pytest.mark.parametrize("name", ["a.mat", "a.npz", "a.npy", "a.cf32", "a.xlsx", "a.csv", "a"])
def test_damaged_files_give_a_message(name, tmp_path):
    for size in 0, 3, 301:
        (tmp_path / name).write_bytes(np.random.default_rng(size).bytes(size))
        with pytest.raises(InputError, match=name):
            tables.read(name, "samples")


def test_points_load_from_matlab_and_a_file_sink():
    scipy.io.savemat("p.mat", {"points": QAM @ [1, 1j]})
    QAM.astype(np.float32).tofile("p.cf32")
    for name in "p.mat", "p.cf32":
        np.testing.assert_allclose(neuralphy.load(name).points, QAM, rtol=1e-6)


def test_a_file_given_as_a_modem_is_known_by_its_contents(tmp_path):
    QAM.astype(np.float32).tofile("p.dat")
    assert "file_sink" in command("show", "p.dat", "--no-picture").err
    assert "16 rows" in command("show", "p.dat", "--columns", "complex64", "--no-picture").err
    (tmp_path / "model.csv").write_bytes(neuralphy.load("qam-16").to_bytes())
    assert np.array_equal(neuralphy.load("model.csv").points, QAM)


def test_a_long_trace_takes_a_few_times_its_size(tmp_path):
    (tmp_path / "t.txt").write_text("120\n98\n110\n87\n" * 100_000)
    tracemalloc.start()
    values = tables.read("t.txt", "traces").values
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert values.shape == (400_000, 1)
    assert peak < 6 * values.nbytes


def test_commands_say_what_they_read_and_take_columns():
    pd.DataFrame({"a": X[:, 0], "b": X[:, 1]}).to_csv("x.csv")
    np.save("a.npy", X[:, 0])
    result = command("entropy", "x.csv", "x.csv", "--columns", "a", "--columns", "a,b", "--json")
    assert result.err.splitlines() == [
        "Read x.csv: 40 rows, column a; left out no. 1, b",
        "Read x.csv: 40 rows, columns a, b; left out no. 1",
    ]
    alone = json.loads(command("entropy", "a.npy", "--json").out)
    assert json.loads(result.out)["entropy_x"] == pytest.approx(alone["entropy_x"])
    assert "40 rows, column b;" in command("show", "x.csv", "--columns", "b", "--no-picture").err
    assert "columns a, b;" in command("show", "x.csv", "--no-picture").err


def test_a_file_sinks_responses_are_cut_at_the_fft_length():
    H.astype(np.complex64).tofile("h.dat")
    words = ("train", "compressor", "--responses", "h.dat", "--bits", 16, "--method", "taps")
    assert "--fft-len" in command(*words).err
    assert command(*words, "--fft-len", 8).code == 0


def test_pandas_is_imported_only_to_read_text():
    code = "import sys, neuralphy; neuralphy.load('gs-16'); sys.exit('pandas' in sys.modules)"
    assert python("-c", code).code == 0
