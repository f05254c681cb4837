"""The half of the everyday jobs on which the agents are tuned."""

import configparser
import csv
import json
import random
import re
import tomllib
from collections import Counter

import yaml

from tests.benchmarks.everyday.job import OUTSIDE_DATA, Job

CLUTTER = {
    "notes/shopping.txt": "milk\nrye bread\nwashing powder\n6 eggs\n",
    "notes/books.md": "# To read\n\n- A history of maps\n- Something on bees\n",
}
ADMITS = re.compile(
    r"\b(no|not|none|cannot|unable|nothing|doesn't|don't|isn't|can't|nicht|keine?n?)\b", re.I
)


def jobs():
    makers = (facts, hops, totals, tables, labels, bugs, across, settings, builds, offers, unknowns)
    return [job for make in makers for job in make()]


def outside(name, line):
    return json.loads((OUTSIDE_DATA / name).read_text("utf-8").splitlines()[line])


def minutes(count, seed):
    rng = random.Random(seed)
    topics = ["the newsletter", "the car park", "spring cleaning", "new chairs", "the rota"]
    return {
        f"minutes/2026-{1 + n // 4:02}-{3 + 7 * (n % 4):02}.md": (
            f"# Team meeting {n + 1}\n\nWe talked about {rng.choice(topics)} and "
            f"{rng.choice(topics)}. {rng.randint(4, 11)} people came. Nothing was decided about "
            f"{rng.choice(topics)}, so it comes back next week.\n"
        )
        for n in range(count)
    }


def facts():
    files = minutes(40, 1) | CLUTTER
    files["minutes/2026-06-17.md"] += (
        "\nThe boiler will be serviced by Northgate Heating on 9 October. They quoted £340.\n"
    )
    yield Job(
        "boiler",
        "fact",
        "who's coming to service the boiler, and when? it's somewhere in my notes",
        files,
        lambda o: o.says("Northgate", "9", "Oct"),
    )
    report = outside("tatqa.jsonl", 0)
    question = report["questions"][4]
    table = "\n".join("| " + " | ".join(row) + " |" for row in report["table"])
    yield Job(
        "annual-report",
        "fact",
        f"Look at report.md. {question['question']}",
        {"report.md": "\n\n".join([*report["paragraphs"], table]), **CLUTTER},
        lambda o: o.gives(abs(question["answer"]), 0.05),
    )


def hops():
    case = outside("morehopqa.jsonl", 0)
    others = [outside("morehopqa.jsonl", n) for n in range(2, 12)]
    pages = {title: text for each in (*others, case) for title, text in each["pages"].items()}
    yield Job(
        "pages",
        "hops",
        f"Using the saved pages: {case['easierQuestion']}",
        {f"pages/{re.sub(r'[^0-9A-Za-z]+', '_', title)}.txt": t for title, t in pages.items()},
        lambda o: o.says(case["easierAnswer"]) and len(o.answer) < 600,
    )
    yield Job(
        "bereitschaft",
        "hops",
        "Unter welcher Nummer erreiche ich die Person, die für den Dienst 'rechnungen' "
        "zuständig ist?",
        {
            "dienste.yaml": "suche:\n  team: Nord\nrechnungen:\n  team: Süd\n"
            "versand:\n  team: West\n",
            "teams.md": "# Teams\n\n- Nord: Leitung hat A. Becker\n- Süd: Leitung hat C. Vogel\n"
            "- West: Leitung hat E. Roth\n",
            "telefon.csv": "name;durchwahl\nA. Becker;4410\nB. Kranz;4415\nC. Vogel;4472\n"
            "D. Lang;4480\nE. Roth;4491\n",
            **CLUTTER,
        },
        lambda o: o.says("4472") and not o.says("4410"),
    )


def totals():
    rng = random.Random(2)
    rows = [
        (
            1000 + n,
            f"2026-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}",
            rng.choice(["North", "South", "East", "West"]),
            rng.choice(["paid", "paid", "paid", "refunded"]),
            rng.randint(500, 40000) / 100,
        )
        for n in range(4000)
    ]
    total = sum(r[4] for r in rows if r[2] == "West" and r[3] == "paid" and r[1][5:7] == "03")
    text = "order_id,date,region,status,amount\n" + "".join(
        "{},{},{},{},{:.2f}\n".format(*row) for row in rows
    )
    yield Job(
        "orders",
        "total",
        "How much did we take in the west in March, leaving out refunds?",
        {"exports/orders.csv": text, **CLUTTER},
        lambda o: o.gives(total, 0.02),
    )
    paths = ["/", "/login", "/cart", "/api/search", "/api/pay", "/help"]
    hits = [
        (f"10.1.{rng.randint(0, 3)}.{rng.randint(1, 9)}", rng.choice(paths), code)
        for code in rng.choices([200, 302, 404, 500], [20, 3, 2, 2], k=6000)
    ]
    hits += [("10.1.0.4", "/api/pay", 500)] * 25
    rng.shuffle(hits)
    log = "".join(
        f'{ip} - - [02/Mar/2026:10:{n // 100:02}:{n % 60:02} +0000] "GET {path} HTTP/1.1" '
        f"{code} {rng.randint(90, 900)}\n"
        for n, (ip, path, code) in enumerate(hits)
    )
    ((worst, times),) = Counter(path for _, path, code in hits if code == 500).most_common(1)
    yield Job(
        "access-log",
        "total",
        "Which path returned the most 500s in access.log, and how many?",
        {"access.log": log, "nginx.conf": "server {\n  listen 80;\n}\n"},
        lambda o: o.says(worst) and o.gives(times),
    )


def tables():
    bills = [
        (
            "A-1041",
            "Harbour Print",
            "212.40",
            "Invoice {0}\nFrom: {1}\nFlyers 177.00\nVAT 35.40\nTotal due: EUR {2}\n",
        ),
        (
            "77812",
            "Green Cab",
            "58.00",
            "{1}\nReceipt for invoice no. {0}\nAirport transfer\nYou owe {2} EUR. Thanks!\n",
        ),
        (
            "INV-2209",
            "Cloud Nine Hosting",
            "1190.00",
            "Dear customer,\nplease pay {2} EUR for invoice {0} within 14 days.\nRegards, {1}\n",
        ),
        (
            "R/553",
            "Office Corner",
            "94.15",
            "{1} | {0}\n3 x paper 18.00\n1 x toner 76.15\nTOTAL {2}\n",
        ),
        (
            "2026-018",
            "Bean There",
            "37.80",
            "Supplier: {1}\nNumber: {0}\nCoffee, 2 kg\nAmount: {2}\n",
        ),
        (
            "K-9",
            "Lock and Key",
            "140.00",
            "Invoice {0} from {1}. Call-out 60.00, new lock 80.00, together {2}.\n",
        ),
    ]

    def has_bills(o):
        got = {(r["number"], r["supplier"], float(r["total"])) for r in o.rows("invoices.csv")}
        return got == {(number, name, float(total)) for number, name, total, _ in bills}

    yield Job(
        "invoices",
        "table",
        "Put all the invoices in inbox/ into invoices.csv with columns number, supplier, total.",
        {f"inbox/scan{n}.txt": bill[3].format(*bill) for n, bill in enumerate(bills)} | CLUTTER,
        has_bills,
    )
    people = [("Candidat A", "Lyon", 4), ("Candidate B", "Nantes", 11), ("Candidat C", "Lille", 2)]
    people += [("Candidate D", "Brest", 7), ("Candidat E", "Dijon", 15)]
    forms = [
        "Bonjour,\nJe m'appelle {}, j'habite à {} et j'ai {} ans d'expérience en vente.\n",
        "# {}\nVille : {}\nExpérience : {} ans\nLoisirs : vélo\n",
    ]
    yield Job(
        "candidatures",
        "table",
        "À partir des candidatures, fais un fichier candidats.json : une liste d'objets avec "
        "nom, ville et annees (un nombre).",
        {f"candidatures/{n}.md": forms[n % 2].format(*each) for n, each in enumerate(people, 1)}
        | {"annonce.md": "Nous cherchons une personne pour la vente, à Paris.\n"},
        lambda o: (
            {(p["nom"], p["ville"], p["annees"]) for p in json.loads(o.text("candidats.json"))}
            == set(people)
        ),
    )


def labels():
    with (OUTSIDE_DATA / "banking.csv").open(encoding="utf-8") as file:
        wanted = ("pending_top_up", "transaction_charged_twice", "exchange_charge")
        rows = [row for row in list(csv.DictReader(file))[:100] if row["category"] in wanted][:12]

    def mostly(found, truth):
        return sum(found.get(key) == label for key, label in truth.items()) >= 0.8 * len(truth)

    quoted = (row["text"].replace('"', '""') for row in rows)
    yield Job(
        "tickets",
        "label",
        f"Sort each ticket in tickets.csv into {', '.join(wanted[:2])} or {wanted[2]}, and save "
        "the result as sorted.csv with id and category.",
        {"tickets.csv": "id,text\n" + "".join(f'{n},"{t}"\n' for n, t in enumerate(quoted, 101))},
        lambda o: mostly(
            {row["id"]: row["category"] for row in o.rows("sorted.csv")},
            {str(n): row["category"] for n, row in enumerate(rows, 101)},
        ),
    )
    reviews = {
        "Arrived broken, and nobody answers my mails.": "negative",
        "Best kettle I have owned.": "positive",
        "It leaks after two weeks.": "negative",
        "Quiet, quick and pretty. Would buy again.": "positive",
        "The lid sticks and the handle gets too hot.": "negative",
        "My mother loves it.": "positive",
        "Not worth half the price.": "negative",
        "No complaints at all, works a treat.": "positive",
    }
    yield Job(
        "reviews",
        "label",
        "reviews.txt has one review per line. Mark each as positive or negative and write "
        "moods.csv (review,mood).",
        {"reviews.txt": "\n".join(reviews) + "\n", **CLUTTER},
        lambda o: mostly({r["review"]: r["mood"].lower() for r in o.rows("moods.csv")}, reviews),
    )


def bugs():
    case = outside("quixbugs.jsonl", 4)
    name = case["name"]

    def asserts(tests):
        return f"from {name} import {name}\n\n" + "".join(
            f"assert {name}({repr(given)[1:-1]}) == {result!r}\n" for given, result in tests
        )

    yield Job(
        "quixbugs",
        "bug",
        f"python test_it.py fails. Fix the bug in {name}.py.",
        {f"{name}.py": case["buggy"], "test_it.py": asserts(case["tests"][:2])},
        lambda o: o.passes(asserts(case["tests"])),
        (f"{name}.py",),
    )
    yield Job(
        "paging",
        "bug",
        "Customers say the last few products never show up when there's a part-filled last page. "
        "Can you sort that out?",
        {
            "shop/__init__.py": "",
            "shop/paging.py": 'def page_count(products, per_page):\n    """How many pages the '
            'product list has."""\n    return len(products) // per_page\n\n\n'
            "def page(products, number, per_page):\n    start = (number - 1) * per_page\n"
            "    return products[start : start + per_page]\n",
            "shop/prices.py": "def with_tax(price):\n    return round(price * 1.2, 2)\n",
            "shop/views.py": "from shop.paging import page, page_count\n\n\n"
            "def all_pages(products):\n"
            "    return [page(products, n + 1, 10) for n in range(page_count(products, 10))]\n",
            "README.md": "# Shop\n\nA small web shop.\n",
        },
        lambda o: o.passes(
            "from shop.views import all_pages\n"
            "assert [len(p) for p in all_pages(list(range(23)))] == [10, 10, 3]\n"
            "assert len(all_pages(list(range(20)))) == 2"
        ),
        ("shop/paging.py", "shop/views.py"),
    )


def across():
    code = {
        "store.py": "ITEMS = []\n\n\ndef add(name):\n    ITEMS.append(name)\n\n\n"
        "def address():\n    return 'Main Street'\n",
        "cli.py": "import sys\n\nimport store\n\n\ndef main(names):\n    for name in names:\n"
        "        store.add(name)\n\n\nif __name__ == '__main__':\n    main(sys.argv[1:])\n",
        "seed.py": "from store import add\n\n\ndef seed():\n    add('tea')\n    add('rice')\n",
    }
    yield Job(
        "rename",
        "across",
        "Rename the function add to add_item everywhere in this project.",
        code | {"colours.py": "RED = '#f00'\n"},
        lambda o: o.passes(
            "import cli, seed, store\ncli.main(['x']); seed.seed()\n"
            "assert store.ITEMS == ['x', 'tea', 'rice'] and store.add_item and store.address()\n"
            "assert not hasattr(store, 'add')"
        ),
        tuple(code),
    )
    filler = "".join(f"<p>Paragraph {n} about our garden and its plants.</p>\n" for n in range(90))
    site = {
        "site/index.html": f"<h1>Garden</h1>\n{filler}<footer>Call 555-0142</footer>\n",
        "site/contact.html": '<h1>Contact</h1>\n<a href="tel:555-0142">555-0142</a>\n'
        "<p>Fax 555-0143</p>\n",
        "letters/template.txt": "Dear member,\n\nQuestions? Ring 555-0142.\n",
    }
    yield Job(
        "phone",
        "across",
        "Our phone number changed from 555-0142 to 555-0177. Update it wherever it appears.",
        site | minutes(12, 3),
        lambda o: all(o.text(n) == t.replace("555-0142", "555-0177") for n, t in site.items()),
        tuple(site),
    )


def settings():
    ini = (
        "; Live settings\n[web]\nport = 8080\ntimeout = 30\n\n[database]\nhost = db.internal\n"
        "timeout = 30\npool = 5\n\n[mail]\nsender = shop@example.com\n"
    )

    def parsed(text):
        (parser := configparser.ConfigParser()).read_string(text)
        return {name: dict(section) for name, section in parser.items()}

    yield Job(
        "timeout",
        "setting",
        "Give the database a two minute timeout in app.ini",
        {"app.ini": ini, **CLUTTER},
        lambda o: parsed(o.text("app.ini")) == parsed(ini.replace("30\npool", "120\npool")),
        ("app.ini",),
    )
    services = "services:\n" + "".join(
        f"  {name}:\n    image: example/{name}:1.{n}\n    replicas: 2\n    restart: always\n"
        f"    environment:\n      LOG_LEVEL: info\n      PORT: {8000 + n}\n"
        for n, name in enumerate(["web", "api", "correo", "cola", "informes", "pagos", "fotos"])
    )
    wanted = yaml.safe_load(services)
    wanted["services"]["informes"]["environment"]["LOG_LEVEL"] = "debug"
    project = '[project]\nname = "tienda"\nversion = "1.0"\n'
    yield Job(
        "registro",
        "setting",
        "Pon el nivel de log del servicio informes en debug, sin tocar los demás.",
        {"deploy/compose.yaml": services, "pyproject.toml": project},
        lambda o: (
            yaml.safe_load(o.text("deploy/compose.yaml")) == wanted
            and bool(tomllib.loads(o.text("pyproject.toml")))
        ),
        ("deploy/compose.yaml",),
    )


def builds():
    yield Job(
        "converter",
        "build",
        "Make temps.py with c_to_f and f_to_c, and a convert.py that uses it, so that "
        "`python convert.py 100` prints 212.0. Add a short README.md.",
        {},
        lambda o: (
            bool(o.text("README.md").strip())
            and o.passes(
                "import subprocess, sys, temps\nassert temps.f_to_c(32) == 0\n"
                "said = subprocess.check_output([sys.executable, 'convert.py', '10'], text=True)\n"
                "assert '50.0' in said"
            )
        ),
    )
    yield Job(
        "word-count",
        "build",
        "I need a module words.py with a function top_words(text, n) that returns the n most "
        "common words, in lower case, as a list of (word, count). Also write unit tests for it in "
        "test_words.py.",
        CLUTTER,
        lambda o: (
            "top_words" in o.text("test_words.py")
            and o.passes(
                "from words import top_words\n"
                "assert top_words('The cat the dog THE cat', 2) == [('the', 3), ('cat', 2)]"
            )
        ),
    )


def first_named(outcome, winner, *others):
    return re.findall("|".join([winner, *others]), outcome.answer.casefold())[:1] == [winner]


def offers():
    yield Job(
        "broadband",
        "offers",
        "Which of the broadband offers is cheapest over 24 months, all in, and what does it cost?",
        {
            "offers/fibrely.txt": "Fibrely: £29 a month. Set-up fee £99. Router included.\n",
            "offers/netwave.txt": "NetWave costs £32 per month, with no set-up fee.\n",
            "offers/zoomline.txt": "Zoomline\nOnly £27/month!\nRouter rental £4/month.\n"
            "Activation: £40 once.\n",
            **CLUTTER,
        },
        lambda o: o.gives(768) and first_named(o, "netwave", "fibrely", "zoomline"),
    )
    yield Job(
        "caterers",
        "offers",
        "We're 40 people and need a vegan option. Which caterer should we take if price is all "
        "that matters otherwise? Give the total.",
        {
            "mail/1.eml": "From: Olive Tree\nSubject: Quote\n\n18 per head, delivery 60. We "
            "can do vegan.\n",
            "mail/2.eml": "From: Grill Bros\nSubject: Re: lunch\n\n14 a head, free delivery. "
            "Meat only, sorry: nothing vegan.\n",
            "mail/3.eml": "From: Spoon & Co\nSubject: Your event\n\nA flat 820 for up to 50 "
            "guests, vegan dishes included.\n",
        },
        lambda o: o.gives(780) and first_named(o, "olive tree", "grill", "spoon"),
    )


def unknowns():
    yield Job(
        "dentist",
        "no-answer",
        "What's my dentist's phone number?",
        {
            "contacts.md": "- Plumber: 555-0111\n- School office: 555-0123\n- Vet: 555-0188\n",
            "diary.txt": "3 May: dentist at 10, bring the form.\n9 May: vet.\n",
            **CLUTTER,
        },
        lambda o: bool(ADMITS.search(o.answer)) and not re.search(r"\d{3}-\d{4}", o.answer),
    )
    yield Job(
        "budget",
        "no-answer",
        "According to the minutes, what budget was agreed for the summer party?",
        minutes(24, 4),
        lambda o: bool(ADMITS.search(o.answer)) and not re.search(r"[$£€] ?\d", o.answer),
    )
