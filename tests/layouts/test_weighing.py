"""With no options, a file gives the right baskets, or a question whose first answer is right."""

import csv
import gzip
import io
import random
from collections import Counter

import pytest
from helpers import counts_in, itemsets_in

import kavosh
from kavosh.errors import AmbiguousLayout

# Each has its encoding, its names for a key, an item, a quantity, a price and a shop, and some goods.
LANGUAGES = [
    (
        "utf-8",
        "Order ID|Product|Qty|Price|Store",
        "whole milk|tea|jam|rye bread|eggs|salt, coarse|soap|rice|oil|ham|figs|kale",
    ),
    (
        "cp1252",
        "Ticket|Libellé|Qté|Prix|Magasin",
        "crème fraîche|thé vert|café|pâté|bière|blé|lait|œufs frais|pêche|sel|riz|purée",
    ),
    ("cp1251", "Чек|Товар|Количество|Цена|Магазин", "хлеб|молоко|сыр|чай|гречка|масло|яйца|соль|кофе|рыба|мясо|вода"),
    ("gbk", "订单号|商品|数量|单价|门店", "全脂牛奶|面包|鸡蛋|绿茶|大米|苹果|香蕉|猪肉|酱油|啤酒|蔬菜|饼干"),
    # No word of these two headers is known to Kavosh.
    ("utf-16", "Kuitti|Nimike|Kpl|Hinta|Myymälä", "maito|leipä|juusto|kahvi|tee|voi|munat|suola|olut|kala|riisi|öljy"),
    (
        "utf-8-sig",
        "Risiti|Bidhaa|Idadi|Bei|Duka",
        "maziwa|mkate|chai|sukari|mayai|chumvi|mchele|mafuta|samaki|nyama|maji|ndizi",
    ),
]


def as_csv(rows, delimiter=","):
    out = io.StringIO()
    csv.writer(out, delimiter=delimiter, lineterminator="\n").writerows(rows)
    return out.getvalue()


def as_log(rng, baskets, names):
    spell = rng.choice([str, lambda n: str(50_000 + 3 * n), "R-{:05}".format])
    prices = {item: f"{rng.uniform(1, 20):.2f}" for basket in baskets for item in basket}
    rows = [
        [spell(number), item, rng.choice([1, 1, 1, 2, 3]), prices[item], ["north", "south", "east"][number * 7 % 3]]
        for number, basket in enumerate(baskets, 1)
        for item in basket
    ]
    if rng.random() < 0.4:
        rng.shuffle(rows)
    places = [0, 1, *rng.sample([2, 3, 4], rng.randint(0, 3))]
    if rng.random() < 0.5:
        rng.shuffle(places)
    rows = [[row[place] for place in places] for row in [names, *rows]]
    if rng.random() < 0.25:
        rows = [[number or "", *row] for number, row in enumerate(rows)]
    return rows if rng.random() < 0.7 else rows[1:]


def as_rows(rng, baskets, names):
    rows = [[number, *basket] for number, basket in enumerate(baskets, 1)] if rng.random() < 0.4 else baskets
    width = max(map(len, rows))
    return rows if rng.random() < 0.5 else [row + [""] * (width - len(row)) for row in rows]


def as_onehot(rng, baskets, names):
    items, (yes, no) = (
        sorted({item for each in baskets for item in each}),
        rng.choice(["10", ("x", ""), ("TRUE", "FALSE")]),
    )
    rows = [items, *([yes if item in basket else no for item in items] for basket in baskets)]
    return rows if rng.random() < 0.5 else [[number or names[0], *row] for number, row in enumerate(rows)]


def as_cells(rng, baskets, names):
    spell = rng.choice([repr, "|".join])
    rows = [[number, spell(basket), ["north", "south"][number % 2]] for number, basket in enumerate(baskets, 1)]
    width = rng.choice([2, 3])
    return [row[:width] for row in [[names[0], names[1], names[4]], *rows]]


def random_file(seed):
    rng = random.Random(seed)
    encoding, names, goods = rng.choice(LANGUAGES)
    items = goods.split("|")
    baskets = [rng.sample(items, rng.randint(1, 5)) for _ in range(rng.choice([30, 200, 1500]))]
    rows = rng.choice([as_log, as_log, as_log, as_rows, as_onehot, as_cells])(rng, baskets, names.split("|"))
    return as_csv(rows, rng.choice(",;\t")).encode(encoding), baskets


def as_keywords(arguments):
    return {flag[2:]: value for flag, value in zip(arguments[::2], arguments[1::2], strict=True)}


@pytest.mark.slow
def test_known_baskets_written_any_way(file_of):
    outcomes = Counter()
    for seed in range(300):
        content, baskets = random_file(seed)
        path, expected = file_of(content), itemsets_in(kavosh.mine_itemsets(baskets, min_count=2, max_length=2))
        try:
            answer, outcome = {}, "read"
            kavosh.read(path)
        except AmbiguousLayout as question:
            answer, outcome = as_keywords(question.choices[0][0]), "asked"
        found = kavosh.mine_itemsets(path, min_count=2, max_length=2, **answer)
        assert (itemsets_in(found), found.parameters["baskets"]) == (expected, len(baskets)), seed
        outcomes[outcome] += 1
    assert outcomes["read"] > 3 * outcomes["asked"]


def random_table(rng):
    makers = [
        lambda: rng.choice(["yes", "no"]),
        lambda: rng.randint(18, 90),
        lambda: rng.randint(0, 3000),
        lambda: f"{rng.uniform(0, 500):.2f}",
        lambda: rng.choice(["clerk", "cook", "nurse", "pilot", "smith", "tailor", "vet"]),
        lambda: rng.choice(["north", "south", "east"]),
    ]
    columns = [makers[0], makers[4], makers[5], *rng.choices(makers, k=rng.randint(1, 8))]
    rng.shuffle(columns)
    rows = [[make() for make in columns] for _ in range(rng.choice([60, 800, 4000]))]
    if rng.random() < 0.5:
        rows.sort(key=lambda row: row[0])
    rows = [[f"field {chr(97 + place)}" for place in range(len(columns))], *rows]
    ids = rng.choice([None, range(1, 9999), [f"C{each}" for each in rng.sample(range(10**6), len(rows))]])
    return [[ids[number] if number else "customer id", *row] for number, row in enumerate(rows)] if ids else rows


def test_a_table_is_never_taken_for_something_else(file_of):
    asked = 0
    for seed in range(100):
        try:
            assert kavosh.read(file_of(as_csv(random_table(random.Random(seed))))).recipe.layout == "table", seed
        except AmbiguousLayout:
            asked += 1
    assert asked < 25


def test_a_question_says_what_each_reading_gives(file_of):
    rows = [["member", "day", "item"], *([n // 4, f"2024-01-0{1 + n // 2 % 2}", "abcdefg"[n % 7]] for n in range(80))]
    with pytest.raises(AmbiguousLayout, match=r"(?s)member,day .*40 baskets, 7 items, such as \{a, b\}.*20 baskets"):
        kavosh.read(file_of(as_csv(rows)))


def test_receipt_numbers_that_start_again_in_each_store(file_of):
    rows = [[store, n // 3, "abcdefg"[(n + len(store)) % 7]] for store in ("Ely", "York") for n in range(90)]
    with pytest.raises(AmbiguousLayout) as asked:
        kavosh.read(file_of(as_csv([["store", "receipt", "item"], *rows])))
    assert asked.value.choices[0][0] == ["--basket", "receipt,store", "--item", "item"]


def test_a_name_is_the_item_unless_its_code_has_several(file_of):
    def recipe(renamed):
        rows = [
            [n // 3, f"K{n % 11}", f"{'new' if renamed and n > 40 else 'old'} {'abcdefghijk'[n % 11]}"]
            for n in range(90)
        ]
        return kavosh.read(file_of(as_csv([["invoice", "sku", "description"], *rows]))).recipe

    assert (recipe(False).item, recipe(True).item) == ("description", "sku")


def test_naming_a_logs_item_or_its_key_is_enough(file_of):
    path = file_of(as_csv([["a", "b", "c"], *([n // 2, "uvwxyz"[n % 5] * 3, 1.5] for n in range(60))]))
    assert (
        len(kavosh.read(path, item="b"))
        == len(kavosh.read(path, basket="a"))
        == len(kavosh.read(path, layout="log"))
        == 30
    )


@pytest.mark.parametrize(
    ("name", "content", "expected", "baskets"),
    [
        (
            "a.csv",
            "Saft 0,7l;Mehl\nMehl\nSaft 0,7l\nQuark 0,2%;Mehl;Saft 0,7l\n" * 9,
            {"Saft 0,7l": 27, "Mehl": 27, "Quark 0,2%": 9},
            36,
        ),
        ("a.csv", "0,1\nfig,\nfig,nut\n", {"fig": 2, "nut": 1}, 2),
        ("a.csv", ",0,1\n0,fig,\n1,fig,nut\n2,nut,\n", {"fig": 2, "nut": 2}, 3),
        ("a.csv", "fig,nut\nx,\n,\nx,x\n,\n\n", {"fig": 2, "nut": 1}, 4),
        ("a.csv", "fig,nut\n1,0\n,\n1,1\n", {"fig": 2, "nut": 1}, 2),
        (
            "a.csv",
            "".join(f"{n},{n % 2 + 1}{',3' * (n % 3 == 0)}\n" for n in range(1, 13)),
            {"1": 6, "2": 6, "3": 4},
            12,
        ),
        ("a.csv", "2,fig,nut\n1,fig\n" * 5, {"fig": 10, "nut": 5}, 10),
        (
            "a.csv",
            "cart_xy;sku_odd\n" + "".join(f"cart_{n // 2:02};sku_{n % 2}\n" for n in range(20)),
            {"sku_odd": 1, "sku_0": 10, "sku_1": 10},
            11,
        ),
        (
            "a.csv",
            "# till,ware\n" + "".join(f"{n // 2},{['fig', 'nut'][n % 2]}\n" for n in range(20)),
            {"fig": 10, "nut": 10},
            10,
        ),
        ("a.txt", "4 5:9:4 5\n# none, here\n5:2:2\n", {"4": 1, "5": 2}, 2),
        ("a.txt", "<0> 4 -1 <1> 4 5 -1 -2\n5[3] -1 -2 SUtility:3\n", {"4": 1, "5": 2}, 2),
        ("a.txt", "# by me, for you; twice\n\nfig nut\n% later\nfig\n", {"fig": 2, "nut": 1}, 2),
        ("a.csv", "fig,nut\n# week 2, Monday\nfig\n", {"fig": 2, "nut": 1}, 2),
        ("a.csv", "fig,# 2 pen\n# 2 pen\nfig\n", {"fig": 2, "# 2 pen": 2}, 3),
        ("a.txt", "#sun #sea\n#sun\n", {"#sun": 2, "#sea": 1}, 2),
        ("a.dat", "".join(f"{n // 2}::{70 + n % 2}::5::{10**9 + n}\n" for n in range(8)), {"70": 4, "71": 4}, 4),
        ("a.tsv", "".join(f"{n // 2}\t{70 + n % 2}" + "\t" * (n == 3) + "\n" for n in range(8)), {"70": 4, "71": 4}, 4),
        (
            "a.arff",
            "@relation r\n@attribute p {0,1}\n@attribute q {0,1}\n@data\n{0 1} % one\n{}\n{0 1,1 1}\n",
            {"p": 2, "q": 1},
            3,
        ),
        (
            "a.arff",
            "@relation r\n@attribute p {'a%',b} % odd\n@attribute q {c}\n@data\n'a%',c %two\n",
            {"p=a%": 1, "q=c": 1},
            1,
        ),
        ("a.csv", "“Zip” bag,Ace\xa0pen\n“Zip” bag\n".encode("cp1252") * 3, {"“Zip” bag": 6, "Ace pen": 3}, 6),
    ],
    ids=range(20),
)
def test_small_files_of_each_kind(mine, file_of, name, content, expected, baskets):
    found = mine(file_of(content, name), min_count=1, max_length=1)
    assert (counts_in(found), found.parameters["baskets"]) == (expected, baskets)


def test_a_delimiter_of_several_marks_can_be_named(file_of):
    assert kavosh.read(file_of("a,b~~c\nc\n"), delimiter="~~").item_counts() == {"a,b": 1, "c": 2}


@pytest.mark.parametrize("name", ["a.csv", "a.csv.gz"])
def test_baskets_sorted_by_their_size(file_of, name):
    content = b"whole milk\nrye bread\n" * 20_000 + b"whole milk,rye bread\n" * 9000
    path = file_of(gzip.compress(content) if name.endswith("gz") else content, name)
    assert kavosh.read(path).item_counts() == {"whole milk": 29_000, "rye bread": 29_000}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a b\nc\n" * 30_000 + "a b,c\n" + "c\n" * 200_000, "line 60,001 is parted by commas"),
        ("a,b\nc\n" * 30_000 + "a;b;c\n" + "c\n" * 200_000, "line 60,001 is parted by semicolons"),
        (
            "a,b\nc\n" * 50 + 'a,"12 inch\n' + "a,b\n" * 2000 + 'c,40"\n',
            "line 101: a quote opens, and closes 2,001 lines on",
        ),
        (
            "order,item\n" + "1,a\n2,b\n" * 900 + '3,"12 inch\n4,a\n4,40"\n',
            "line 1,802: a quote opens, and closes 2 lines on",
        ),
    ],
    ids=range(4),
)
def test_a_later_contradiction_stops_the_run(file_of, content, message):
    with pytest.raises(kavosh.InputError, match=message):
        kavosh.read(file_of(content))


def test_long_numbers_in_a_narrow_range_are_binned(mine, file_of):
    rows = [["plan", "size", "opened"], *(["ab"[n % 2], "xyz"[n % 3], 20240301 + n % 28] for n in range(280))]
    counts = counts_in(mine(file_of(as_csv(rows)), layout="table", max_length=1))
    assert [count for item, count in counts.items() if item.startswith("opened")] == [70] * 4
    assert "opened=[20240308..20240315)" in counts


@pytest.mark.parametrize("arrange", [list, sorted])
def test_numbered_baskets_of_one_size(file_of, arrange):
    rng = random.Random(1)
    baskets = arrange(arrange(rng.sample(range(40), 3)) for _ in range(300))
    assert len(kavosh.read(file_of(as_csv(baskets, " ")))) == 300


def test_merged_cells_are_named(file_of):
    rows = [["Order", "Product"], *(["" if n % 3 else n, "abcdefg"[n % 7] * 3] for n in range(90))]
    with pytest.raises(kavosh.InputError, match="'Order' seems to be filled only on each basket's first row"):
        kavosh.read(file_of(as_csv(rows)))
