"""Changes saved .pt2 archives, to make the files that export itself would refuse to write."""

import json
import zipfile


def rewrite(path, change):
    """`change` gets a dict of the entries, without their root folder, and edits it."""
    with zipfile.ZipFile(path) as archive:
        entries = {name.split("/", 1)[1]: archive.read(name) for name in archive.namelist()}
    change(entries)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in entries.items():
            archive.writestr(f"model/{name}", content)


def edit_graph(path, change):
    def change_entries(entries):
        program = json.loads(entries["models/model.json"])
        change(program["graph_module"]["graph"])
        entries["models/model.json"] = json.dumps(program)

    rewrite(path, change_entries)


def set_argument(node, name, value):
    node["inputs"] = [entry for entry in node["inputs"] if entry["name"] != name]
    node["inputs"].append({"name": name, "arg": value})
