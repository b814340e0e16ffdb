"""The JavaScript side of a WebAssembly model, in Node and in a browser."""

import functools
import http.server
import json
import shutil
import threading

import pytest
import torch
from selenium import webdriver
from selenium.webdriver.support.wait import WebDriverWait
from torch import nn

from foreign import WASM, node, output_of
from guides import code_blocks
from harness import ROOT, export, tcc, tcc_error
from open_models import OPEN, export_tagger

DEMO = ROOT / "examples/demo"


def evaluate(folder, module, body):
    """Runs the body of an async function that has `load`, and gives its result through JSON."""
    (folder / "script.mjs").write_text(f"""
        import {{ readFileSync }} from "node:fs";
        import {{ load }} from "./{module}.mjs";
        const failure = async (f) => {{ try {{ await f(); }} catch (e) {{ return `${{e}}`; }} }};
        console.log(JSON.stringify(await (async () => {{ {body} }})()));""")
    return json.loads(output_of(*node(), "script.mjs", cwd=folder))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("modules")
    tcc("compile", DEMO / "fashion.pt2", "-o", folder / "fashion.wasm", *WASM)
    tcc("compile", export_tagger(folder / "tagger.pt2")[1], "-o", folder / "tagger.wasm", *WASM)
    return folder


IDS, MASK = "new BigInt64Array(6)", "new Float32Array(6)"


def shaped(data, *shape):
    return f"{{ data: {data}, shape: {list(shape)} }}"


@pytest.mark.parametrize(
    ("module", "inputs", "message"),
    [
        ("fashion", "", "takes 1 input(s), [input], but got 0"),
        ("fashion", "new Float64Array(784)", "must be Float32Array, but it is Float64Array"),
        ("fashion", "Array(784).fill(0)", "must be Float32Array, but it is Array"),
        ("fashion", "null", "must be Float32Array, but it is Null"),
        ("fashion", "new Float32Array(783)", "needs 784 elements, but it has 783"),
        ("fashion", shaped("new Float32Array(784)", 784), "must have the shape [1, 1, 28, 28]"),
        ("tagger", f"{IDS}, {MASK}", "so pass { data, shape }"),
        ("tagger", f"{shaped(MASK, 2, 3)}, {shaped(MASK, 2, 3)}", "must be BigInt64Array"),
        ("tagger", f"{shaped(IDS, 2, 4)}, {shaped(MASK, 2, 3)}", "needs 8 elements"),
        ("tagger", f"{shaped(IDS, -2, -3)}, {shaped(MASK, 2, 3)}", "but it has [-2,-3]"),
        ("tagger", f"{shaped(IDS, 1.5, 4)}, {shaped(MASK, 2, 3)}", "but it has [1.5,4]"),
        ("tagger", f"{shaped(IDS, 2, 3)}, {shaped(MASK, 3, 2)}", "they must be equal"),
        ("tagger", f"{shaped(IDS + '.fill(20n)', 2, 3)}, {shaped(MASK, 2, 3)}", "out of range"),
    ],
)
def test_a_bad_call_is_named_and_the_model_stays_usable(folder, module, inputs, message):
    good = f"{shaped(IDS, 2, 3)}, {shaped(MASK, 2, 3)}"
    good = good if module == "tagger" else "new Float32Array(784)"
    body = f"""const model = await load();
        return [await failure(() => model.run({inputs})), model.run({good}).length];"""
    error, count = evaluate(folder, module, body)
    assert message in error and count >= 1


def test_every_source_of_the_module(folder):
    body = """
        const bytes = readFileSync("fashion.wasm"), results = [];
        const module = new WebAssembly.Module(bytes);
        for (const wasm of ["fashion.wasm", bytes, new Response(bytes), module])
          results.push((await load({ wasm })).run(new Float32Array(784))[0].join());
        return [new Set(results).size, WebAssembly.Module.imports(module),
          await failure(() => load({ wasm: bytes.subarray(0, 999) })),
          await failure(() => load({ wasm: "missing.wasm" })),
          await failure(() => load({ wasm: new Uint8Array([0, 97, 115, 109, 1, 0, 0, 0]) }))];"""
    count, imports, cut, missing, other = evaluate(folder, "fashion", body)
    assert (count, imports) == (1, [])
    assert "damaged" in cut and "missing.wasm" in missing and "no model" in other


class Total(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("total", torch.tensor([100.0]))

    def forward(self, x):
        return self.total.add_(x.sum()) + 0


def test_state_entry_points_and_awkward_names(tmp_path):
    add = export(Total(), [torch.ones(3)], tmp_path / "add.pt2", dynamic_shapes=[{0: OPEN}])
    draw = export(lambda x: x + torch.rand(1), [torch.ones(1)], tmp_path / "draw.pt2")
    output = tmp_path / 'a "#1" 100% é.wasm'
    tcc("compile", f"add={add}", f"draw={draw}", "-o", output, "--keep-state", *WASM)
    output.with_suffix(".mjs").rename(tmp_path / "renamed.mjs")
    body = """
        const model = await load(), zero = new Float32Array(1);
        const add = (m, ...x) => m.entry("add")(Float32Array.from(x))[0].data[0];
        const draw = async (seed) => (await load({ seed })).entry("draw")(zero)[0][0];
        const totals = [add(model, 1, 2), add(model, 3, 4, 5)], branch = model.clone();
        model.reset();
        totals.push(add(model, 1, 1), add(branch, 1, 1));
        branch.dispose();
        return [totals, [await draw(1), await draw(1), await draw(2)],
          await failure(() => add(branch, 1, 1)), await failure(() => model.entry("x"))];"""
    totals, draws, disposed, unknown = evaluate(tmp_path, "renamed", body)
    assert totals == [103, 115, 102, 117] and draws[0] == draws[1] != draws[2]
    assert "disposed" in disposed and "only add, draw" in unknown


def test_a_batch_and_separate_weights(tmp_path):
    flags = ("--separate-weights", "--input-shape=Nx1x28x28")
    tcc("compile", DEMO / "fashion.pt2", "-o", tmp_path / "m.wasm", *WASM, *flags)
    body = """
        const bytes = readFileSync("m.tccweights"), damaged = Uint8Array.from(bytes);
        damaged[999] ^= 1;
        const twice = Buffer.concat([bytes, bytes]);
        const wrong = [bytes.subarray(1), bytes.subarray(0, 999), damaged, twice];
        return [(await load()).run(new Float32Array(3 * 784))[0].shape,
          await Promise.all(wrong.map((weights) => failure(() => load({ weights }))))];"""
    shape, (shifted, *damaged) = evaluate(tmp_path, "m", body)
    assert shape == [3, 10] and "no weights file" in shifted
    assert all("truncated or damaged" in message for message in damaged)


def test_running_out_of_memory(tmp_path):
    def outer(x):
        return (x[:, None] * x).cumsum(0)[::1000].sum(), x[x > 0]

    path = export(outer, [torch.ones(3000)], tmp_path / "m.pt2", dynamic_shapes=(({0: OPEN},),))
    tcc("compile", path, "-o", tmp_path / "m.wasm", *WASM, "--extent=N=2:", "--input-shape=N")
    body = """
        const model = await load(), ones = (n) => new Float32Array(n).fill(1);
        return [await failure(() => model.run(ones(100000))), model.run(ones(2001))[0].data[0]];"""
    error, total = evaluate(tmp_path, "m", body)
    assert "not enough memory" in error and total == 2001 * (1 + 1001 + 2001)


def test_addresses_beyond_two_gigabytes(folder):
    body = """
        const wasm = new WebAssembly.Module(readFileSync("tagger.wasm"));
        const { instantiate } = WebAssembly, { exports } = await instantiate(wasm);
        WebAssembly.instantiate = (...x) => (x[0] === wasm ? { exports } : instantiate(...x));
        const model = await load({ wasm }), shape = [500, 60], length = 500 * 60;
        const ids = BigInt64Array.from({ length }, (_, i) => BigInt(i % 20));
        const inputs = [{ data: ids, shape }, { data: new Float32Array(length).fill(1), shape }];
        const high = [1, 2, 3].map(() => exports["tcc.allocate"](64, 2 ** 30) >>> 0)[2] > 2 ** 31;
        const result = model.clone().run(...inputs)[1].data.join();
        return [high, result === (await load()).run(...inputs)[1].data.join()];"""
    assert evaluate(folder, "tagger", body) == [True, True]


def test_the_declarations(folder):
    (folder / "good.mts").write_text("""
        import { load } from "./fashion.mjs";
        import * as tagger from "./tagger.mjs";
        const scores: Float32Array = (await load()).run(new Float32Array(784))[0];
        const shape = [1, 2], run = (await tagger.load({ seed: 1 })).entry("run");
        const ids = { data: new BigInt64Array(2), shape };
        const rows: number = run(ids, { data: scores, shape })[1].shape[0];
        """)
    (folder / "bad.mts").write_text("""
        import { load } from "./fashion.mjs";
        (await load()).run(new Int32Array(784));""")
    check = ("tsc", "--noEmit", "--strict", "--target", "es2022", "--module", "node16")
    errors = output_of(*check, "good.mts", "bad.mts", cwd=folder, status=2)
    assert "bad.mts" in errors and "Int32Array" in errors
    assert "good.mts" not in errors and ".d.mts" not in errors


def test_the_guide(folder):
    (folder / "guide.mjs").write_text(code_blocks("web.md", "js")[0])
    assert output_of(*node(), "guide.mjs", cwd=folder).strip().isdigit()


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("-o a.so --target wasm32", 2, "must end in .wasm"),
        ("-o a.wasm", 2, "needs --target wasm32"),
        ("-o a.wasm --target wasm32 --train", 2, "not available for wasm32"),
        ("-o a.wasm --target wasm32 --profile", 2, "not available for wasm32"),
        ("-o a.wasm --target wasm32 --autotune", 2, "on this machine"),
        ("-o a.wasm --target wasm32 --cpu x86-64-v3", 1, "is an x86-64 processor"),
        ("-o a.wasm --target wasm32 --cpu simd128,relaxed-simd", 1, "one name"),
        ("-o a.wasm --target wasm32 --input-shape 1x1x9000x9000 --output-layer stage1", 1, "4 GiB"),
    ],
)
def test_what_webassembly_cannot_serve(arguments, status, message, tmp_path):
    command = ("compile", DEMO / "fashion.pt2", *arguments.split())
    assert message in tcc_error(*command, status=status, cwd=tmp_path)
    assert not list(tmp_path.iterdir())


def test_the_commands_describe_a_module_and_do_not_run_it(folder):
    assert json.loads(tcc("inspect", folder / "fashion.wasm", "--json").stdout)["cpu"] == "simd128"
    assert "another architecture or system" in tcc_error("bench", folder / "fashion.wasm")


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    """The example, compiled as its README says, in Chromium."""
    site = shutil.copytree(ROOT / "examples/web", tmp_path_factory.mktemp("site") / "web")
    tcc("compile", DEMO / "fashion.pt2", "-o", site / "fashion.wasm", *WASM)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=site)
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for option in "--headless", "--no-sandbox", "--disable-dev-shm-usage", "--window-size=900,760":
        options.add_argument(option)
    service = webdriver.ChromeService(shutil.which("chromedriver"))
    with (
        http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server,
        webdriver.Chrome(options, service) as browser,
    ):
        threading.Thread(target=server.serve_forever, daemon=True).start()
        browser.get(f"http://127.0.0.1:{server.server_port}/")
        wait_for(browser, "status", "Ready")
        yield browser
        server.shutdown()


def wait_for(page, element, text):
    WebDriverWait(page, 30, 0.05).until(
        lambda _: text in page.find_element("id", element).text, f"{element} never said {text}"
    )


def test_the_page_classifies_chosen_pictures(page):
    for image in sorted((DEMO / "images").glob("*.png")):
        page.find_element("id", "clear").click()
        page.find_element("id", "file").send_keys(str(image))
        wait_for(page, "answer", image.stem)
        assert page.find_element("id", "answer").text == image.stem


def test_the_page_classifies_a_drawing(page):
    page.find_element("id", "clear").click()
    canvas, pen = page.find_element("id", "sheet"), webdriver.ActionChains(page, duration=0)
    for side in -1, 1:
        pen.move_to_element_with_offset(canvas, 0, -150).click_and_hold()
        for x, y in (30, -150), (50, 150):
            pen.move_to_element_with_offset(canvas, side * x, y)
        pen.release()
    pen.perform()
    wait_for(page, "answer", "trouser")


def test_the_page_takes_drops_and_keeps_a_name_as_text(page):
    drop = """
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([Uint8Array.from(arguments[0])], arguments[1]));
        document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));"""
    page.execute_script(drop, list((DEMO / "images/bag.png").read_bytes()), "a.png")
    wait_for(page, "answer", "bag")
    page.execute_script(drop, [1, 2, 3], "<b>notes</b>.txt")
    wait_for(page, "status", "<b>notes</b>.txt is not a picture")
