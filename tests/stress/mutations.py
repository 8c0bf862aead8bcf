"""Seeded damage to bytes, to the values of a JSON document, to a table's cells and to a workbook's parts."""

import copy
import csv
import io
import re
import zipfile

TOKENS = [
    *(bytes([byte]) for byte in b"[]{},:\"\\'; \t\r\n\x00\x1f\x7f\x80\xc3\xff-+.e0/"),
    *(b"null", b"true", b"NaN", b"-Infinity", b"1e999", b"1e-9999999999999999999", b"01", b"[]", b"{}", b'""'),
    *(rb"\u0000", rb"\ud800", rb"\udc00\ud800", rb"\ud83d\ude00", rb"\u12", rb"\x41", rb"\"", b"\xef\xbb\xbf"),
    *("\N{LINE SEPARATOR}".encode(), "\N{NO-BREAK SPACE}".encode(), b"\xed\xa0\x80", b"[" * 70, b"9" * 30),
]
VALUES = [
    *(None, True, False, 0, -1, 1.5, 2**31, 2**63, -(2**63) - 1, 10**400, 1e308, 5e-324),
    *("", " ", "\n", "\x00", "\ud800", "a:b", ":", "PUBLIC_ID:", "::SOURCE", "%s {0} ${1}", "ß", "İ", "²", "я" * 3000),
    *("NaN", "1e999", "9999-99-99", "0001-01-01T00:00:00+23:00", "00000000-0000-0000-0000-000000000000"),
    *("ADD", "UPDATE", "REMOVE", "Asset", "Domain", "Community", "Mapping", "Complex Relation"),
    *([], [None], [[]], [{}], [""], {}, {"": ""}, {"name": None}, {"id": 1}, {"value": []}, {"name": "x", "id": "y"}),
]
XML_VALUES = [
    b"",
    b"-1",
    b"0",
    b"14",
    b"4294967295",
    b"1e400",
    b"A0",
    b"XFD1048576",
    b"A1:XFD1048576",
    b"Z9:A1",
    b"b",
    b"d",
    b"e",
    b"s",
    b"&#0;",
    b"_xD800_",
]
KEYS = ["", "id", "name", "parent", "domain", "community", "type", "status", "tags", "syncAction", "dgcId", "a/b~"]


def damaged_bytes(data, chance):
    for _ in range(chance.choice([1, 1, 2, 5])):
        at = chance.choice([0, len(data), *chance.choices(range(len(data) + 1), k=18)])
        end, elsewhere = at + chance.choice([1, 1, 3, 40]), chance.randrange(len(data) + 1)
        line = data[data.rfind(b"\n", 0, at) + 1 : data.find(b"\n", at) + 1]
        data = chance.choice(
            [
                data[:at] + data[end:],
                data[:at] + chance.choice(TOKENS) + data[at:],
                data[:at] + chance.choice(TOKENS) + data[at + 1 :],
                data[:at] + chance.randbytes(1) + data[at + 1 :],
                data[:at] + data[elsewhere : elsewhere + 60] + data[at:],
                data.replace(line, line * 2, 1),
                data[:at] if chance.random() < 0.3 else data,
            ]
        )
    return data


def damaged_values(document, chance):
    document = copy.deepcopy(document)
    for _ in range(chance.choice([1, 1, 2, 5])):
        if not (places := list(_places(document))):
            break
        (container, key), (other, other_key) = chance.choices(places, k=2)
        alike = chance.choice([holder[name] for holder, name in places if name == key])
        value = copy.deepcopy(chance.choice([chance.choice(VALUES), chance.choice(VALUES), alike, other[other_key]]))
        match chance.randrange(4):
            case 0:
                del container[key]
            case 1 if isinstance(container, list):
                container.insert(key, value)
            case 1:
                container[chance.choice([*KEYS, str(other_key)])] = value
            case _:
                container[key] = value
    return document


def damaged_cells(data, chance):
    rows = list(csv.reader(io.StringIO(data.decode("utf-8-sig"), newline="")))
    for _ in range(chance.choice([1, 1, 2, 5])):
        row, other = chance.choice([rows[0], *chance.choices(rows, k=3)]), chance.choice(rows)
        at = chance.randrange(len(row))
        cell = chance.choice([str(chance.choice(VALUES)), chance.choice(other)])
        row[at : at + chance.choice([1, 1, 1, 0])] = [cell]
    csv.writer(text := io.StringIO(), delimiter=chance.choice(",;\t")).writerows(rows)
    return text.getvalue().encode(chance.choice(["utf-8", "utf-8", "utf-16", "cp1252"]), "replace")


def damaged_parts(data, chance):
    """A sound zip archive around one damaged part: its bytes, or one of its XML values."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    name = chance.choice([name for name in parts if re.search("sheet|Strings|workbook|styles", name)])
    start, end = chance.choice([*re.finditer(rb'(?<==")[^"]*|(?<=>)[^<]+', parts[name])]).span()
    value = chance.choice([*XML_VALUES, str(chance.choice(VALUES)).encode(errors="replace")])
    replaced = parts[name][:start] + value + parts[name][end:]
    parts[name] = chance.choice([replaced, replaced, damaged_bytes(parts[name], chance)])
    with zipfile.ZipFile(result := io.BytesIO(), "w") as archive:
        for name, part in parts.items():
            archive.writestr(name, part)
    return result.getvalue()


def _places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from _places(value[key])
