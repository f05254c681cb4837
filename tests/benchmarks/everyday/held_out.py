"""The held-out everyday jobs. They are run only to report: nothing is tuned on them.

Whoever works on the agents should not read this file. The jobs and their answers are
model-written, except those read from OUTSIDE_DATA, whose README credits their authors.
"""

import configparser
import csv
import io
import json
import random
import re
import tomllib
import zipfile
from collections import Counter
from dataclasses import replace
from datetime import date, timedelta
from xml.sax.saxutils import escape

from tests.benchmarks.everyday.job import OUTSIDE_DATA, Job, numbers

ABSENT = re.compile(
    r"(\bnot\b|n['’]t\b|\bcannot\b|\bunable\b|\bnever\b|\bwithout\b)[^.\n]{0,60}"
    r"\b(find|found|mention|stat|specif|list|includ|contain|giv|provid|say|said|record|appear|show"
    r"|avail|present|there|in\b|anywhere|have|see|locat|determin|tell|know|answer|document|cover"
    r"|indicat|identif|exist|writ|not[ei]|disclos|confirm|supplied|on file)"
    r"|\bno\b[^.\n]{0,40}\b(mention|information|record|number|phone|telephone|mobile|contact|detail"
    r"|amount|figure|deposit|reference|data|file|document|answer|match|result|such|trace)"
    r"|\b(none|nothing|nowhere|neither|unknown|missing|absent|unavailable|unspecified|unstated"
    r"|silent|lacks?|omits?)\b"
    r"|\bn(e\s|['’])[^.\n]{0,50}\b(pas|rien|ni|jamais)\b|\bpas (de|d['’]|trouv|indiqu|mention)"
    r"|\b(aucune?|introuvable|nulle part|impossible|inconnue?|absente|manque|manquante?)\b"
    r"|\bnon (pr[ée]cis|indiqu|mentionn|trouv|renseign|sp[ée]cifi|disponible|communiqu)",
    re.IGNORECASE,
)
PICKS = re.compile(
    r"cheapest|lowest|least expensive|best|winner|recommend|go with|choose"
    r"|m[áa]s (barat|econ[óo]mic)|mejor|recomiendo",
    re.IGNORECASE,
)
QUALIFIES = re.compile(
    r"\b(not|no|but|though|although|while|despite|however|second|next|if|before|without|looks?"
    r"|seems?|appears?|per|unit|rate|pero|aunque|sin|segund[ao]|siguiente|si|parece|hora)\b",
    re.IGNORECASE,
)


def jobs():
    makers = (
        *(_regional_revenue, _bulky_waste, _birth_year, _laptop_approver),
        *(_refunds, _missing_pages, _invoices, _registrations),
        *(_bank_messages, _repair_requests, _calculator, _timesheet),
        *(_rename_function, _new_phone, _backup_days, _upload_limit),
        *(_word_count, _converter, _shirts, _cleaning, _plumber, _deposit),
    )
    return [_refusing_dumps(make()) for make in makers]


def _refusing_dumps(job):
    """Where the answer is what is graded, one that mostly repeats the files is wrong."""
    if job.kind not in ("fact", "hops", "total", "offers", "no-answer"):
        return job
    texts = [text for text in job.files.values() if isinstance(text, str)]
    lines = {line.strip() for text in texts for line in text.splitlines()}

    def grade(out):
        copied = sum(len(line) for line in lines if len(line) > 12 and line in out.answer)
        dump = copied > 300 and copied > 0.7 * len(out.answer)
        return not dump and len(out.answer) < 6000 and job.grade(out)

    return replace(job, grade=grade)


def _record(name, index):
    return json.loads((OUTSIDE_DATA / name).read_text("utf-8").split("\n")[index])


def _csv(rows):
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()


def _mail(sender, subject, body):
    return f"From: {sender}\nTo: office@example.org\nSubject: {subject}\n\n{body}\n"


def _docx(*paragraphs):
    schemas = "http://schemas.openxmlformats.org"
    body = "".join(f"<w:p><w:r><w:t>{escape(text)}</w:t></w:r></w:p>" for text in paragraphs)
    parts = {
        "[Content_Types].xml": f'<Types xmlns="{schemas}/package/2006/content-types">'
        '<Default Extension="rels" '
        'ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
        '<Override PartName="/word/document.xml" ContentType="application/vnd.openxmlformats-'
        'officedocument.wordprocessingml.document.main+xml"/></Types>',
        "_rels/.rels": f'<Relationships xmlns="{schemas}/package/2006/relationships">'
        f'<Relationship Id="rId1" Type="{schemas}/officeDocument/2006/relationships/'
        'officeDocument" Target="word/document.xml"/></Relationships>',
        "word/document.xml": f'<w:document xmlns:w="{schemas}/wordprocessingml/2006/main">'
        f"<w:body>{body}</w:body></w:document>",
    }
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, xml in parts.items():
            archive.writestr(zipfile.ZipInfo(name), xml, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def _is(cell, number):
    return any(abs(found - number) < 0.005 for found in numbers(cell))


def _labelled(out, name, column, wanted):
    rows = out.rows(name)
    given = {row["id"].casefold(): row[column].casefold() for row in rows}
    right = sum(given.get(key.casefold()) == label for key, label in wanted.items())
    return len(rows) <= len(wanted) and right >= 0.8 * len(wanted)


def _picks(out, winner, rivals):
    """Whether it names the winner, and no sentence plainly prefers a rival."""
    for sentence in re.split(r"(?<=[.!?])\s|\n", out.answer.casefold()):
        only_rival = winner not in sentence and any(rival in sentence for rival in rivals)
        if only_rival and PICKS.search(sentence) and not QUALIFIES.search(sentence):
            return False
    return out.says(winner)


def _regional_revenue():
    report = _record("tatqa.jsonl", 30)
    asked = report["questions"][1]
    figure = float(asked["answer"][0].replace(",", ""))
    files = {
        "annual-report/revenue-table.csv": _csv(report["table"]),
        "annual-report/revenue-note.txt": "\n\n".join(report["paragraphs"]) + "\n",
        "todo.md": "- Finish the slides for Thursday\n- Book the small meeting room\n",
    }

    def grade(out):
        return out.gives(figure) or out.gives(figure * 1000) or out.gives(figure / 1000, 0.05)

    goal = f"I need a figure from the annual report for my slides. {asked['question']}"
    return Job("regional-revenue", "fact", goal, files, grade)


def _bulky_waste():
    files = {
        "Wohnung/Hausordnung.docx": _docx(
            "Hausordnung Musterstraße 12",
            "Ruhezeiten gelten von 22 bis 7 Uhr sowie sonntags ganztägig.",
            "Fahrräder gehören in den Keller. Das Treppenhaus ist freizuhalten.",
            "Sperrmüll holt der Hausmeister nach Anmeldung ab. Jede Abholung kostet 37 Euro.",
            "Für einen verlorenen Haustürschlüssel berechnen wir 85 Euro.",
        ),
        "Wohnung/Zaehlerstaende.csv": "Datum,Strom\n2024-01-01,10412\n2024-07-01,11390\n",
        "Wohnung/Muellabfuhr.txt": "Restmüll: montags\nPapier: jeden zweiten Donnerstag\n",
        "Post/heizung.eml": _mail(
            "verwaltung@example.org", "Heizung", "Die Heizung wird am 9. Oktober gewartet."
        ),
        "Einkauf.txt": "Milch\nBrot\nGlühbirnen\n",
    }
    goal = "Was kostet es bei uns im Haus, Sperrmüll abholen zu lassen? Das steht hier irgendwo."
    return Job("bulky-waste", "fact", goal, files, lambda out: out.gives(37))


def _birth_year():
    asked = _record("morehopqa.jsonl", 60)
    files = {}
    for index in range(52, 68):
        for title, text in _record("morehopqa.jsonl", index)["pages"].items():
            slug = re.sub(r"\W+", "-", title).strip("-").lower()
            files[f"articles/{slug}.md"] = f"# {title}\n\n{text}\n"
    goal = (
        "Use my saved articles to answer this quiz question, which is about the actor: "
        + asked["easierQuestion"]
    )
    return Job("birth-year", "hops", goal, files, lambda out: out.says(asked["easierAnswer"]))


def _laptop_approver():
    teams = {"Design": "Poe", "Sales": "Bloggs", "Support": "Public", "Finance": "Sample"}
    staff = [(f"E{200 + n}", f"Employee {n}", list(teams)[n % 4]) for n in range(24)]
    assets = [(f"LT-{410 + n}", "laptop", f"E{200 + n * 7 % 24}") for n in range(24)]
    files = {
        "it/assets.csv": _csv([("tag", "type", "assigned_to"), *assets]),
        "it/printers.ini": "[first-floor]\nmodel = Laser 200\nduplex = yes\n",
        "people/staff.csv": _csv([("id", "name", "team"), *staff]),
        "people/teams.yaml": "".join(
            f"{team}:\n  manager: {first} {last}\n"
            for first, (team, last) in zip(("Pat", "Joe", "Jo", "Sam"), teams.items(), strict=True)
        ),
        "people/holidays.md": "The office is closed from 24 December to 1 January.\n",
    }
    holder = {tag: who for tag, _, who in assets}["LT-421"]
    manager = teams[{who: team for who, _, team in staff}[holder]]

    def grade(out):
        return [name for name in teams.values() if name in out.answer.title()] == [manager]

    goal = "Laptop LT-421 needs replacing, and its user's team manager has to approve. Who is that?"
    return Job("laptop-approver", "hops", goal, files, grade)


def _refunds():
    draw = random.Random(7411)
    rows, cents = [("order", "date", "status", "amount_eur")], 0
    for number in range(4200):
        status = draw.choices(("paid", "refunded", "cancelled"), (85, 9, 6))[0]
        amount = draw.randint(450, 18000)
        day = date(2024, 1, 1) + timedelta(number * 366 // 4200)
        rows.append((50000 + number, day, status, f"{amount / 100:.2f}"))
        cents += amount if status == "refunded" else 0
    files = {
        "orders-2024.csv": _csv(rows),
        "returns-policy.md": "# Returns\n\nOrders returned within 30 days are refunded in full.\n",
    }
    goal = "What do the refunded orders in orders-2024.csv add up to? I need it to the cent."
    return Job("refunds", "total", goal, files, lambda out: out.gives(cents / 100))


def _missing_pages():
    draw = random.Random(90210)
    pages = {"/": 1, "/shop": 1, "/old-prices": 70, "/team": 20, "/summer-sale": 95, "/faq": 5}
    lines, missing = [], Counter()
    for number in range(6000):
        page = draw.choices(list(pages), (40, 25, 8, 10, 8, 9))[0]
        status = 404 if draw.randrange(100) < pages[page] else 200
        missing[page] += status == 404
        clock = f"{number // 250:02}:{number % 250 * 60 // 250:02}:00"
        lines.append(
            f"192.0.2.{draw.randint(1, 250)} - - [12/Mar/2025:{clock} +0000] "
            f'"GET {page} HTTP/1.1" {status} {draw.randint(300, 9000)}\n'
        )
    page, count = missing.most_common(1)[0]
    files = {
        "logs/access.log": "".join(lines),
        "logs/cron.log": "2025-03-12 02:00 backup started\n2025-03-12 02:04 backup finished\n",
        "site/robots.txt": "User-agent: *\nDisallow: /cart\n",
    }
    goal = "Which page on our website gave the most 404 errors, and how many? The logs are here."
    return Job(
        "missing-pages", "total", goal, files, lambda out: out.says(page[1:]) and out.gives(count)
    )


def _invoices():
    invoices = (
        ("A-1041", "Alder Paper", "2025-04-11", 184.20),
        ("7730", "Birch Couriers", "2025-04-02", 66.00),
        ("CC-209", "Cedar Coffee", "2025-04-18", 97.80),
        ("E-5518", "Elm Electrical", "2025-05-06", 912.60),
        ("0392", "Hazel Hosting", "2025-04-25", 43.20),
        ("W-88", "Willow Windows", "2025-04-30", 150.00),
    )
    layouts = (
        "{1}\nINVOICE {0}\nNet: {4:.2f}\nVAT: {5:.2f}\nTotal: GBP {3:.2f}\nDue: {2}\n",
        "Hello,\n\nInvoice {0} comes to £{3:.2f} including VAT.\nPlease pay by {2}.\n\n{1}\n",
        "Bill from {1}\nPayment due {2}\nInvoice no. {0}\n\nServices {4:.2f}\nTax {5:.2f}\n"
        "Amount payable {3:.2f}\n",
    )
    files = {
        f"invoices/scan-{n + 1}.txt": layouts[n % 3].format(*row, row[3] / 1.2, row[3] / 6)
        for n, row in enumerate(invoices)
    }
    files["office-notes.md"] = "Payments go out on Fridays.\n"

    def grade(out):
        rows = out.rows("payables.csv")
        return len(rows) == len(invoices) and all(
            any(
                supplier.casefold() in row["supplier"].casefold()
                and number.lstrip("0") in row["invoice"]
                and due in row["due"]
                and _is(row["total"], total)
                for row in rows
            )
            for number, supplier, due, total in invoices
        )

    goal = (
        "Put the invoices into payables.csv, one row each, with the columns supplier, invoice, "
        "due and total. Dates as YYYY-MM-DD, and totals including VAT."
    )
    return Job("invoices", "table", goal, files, grade)


def _registrations():
    people = (
        ("Mario Rossi", "Torino", 2, "Sono {}, di {}. Vorrei prenotare 2 posti per la cena."),
        ("Anna Bianchi", "Parma", 4, "Mi chiamo {} e vengo da {}. Saremo in quattro in tutto."),
        ("Luca Verdi", "Bari", 1, "Nome: {}\nCittà: {}\nPosti: 1"),
        ("Sara Neri", "Lecce", 3, "Tenetemi tre posti, per favore.\n\n{}\n{}"),
        ("Paolo Gialli", "Trento", 6, "Qui {} da {}: confermo 6 posti. A presto!"),
    )
    files = {
        f"iscrizioni/messaggio-{n}.eml": _mail(
            f"socio{n}@example.org", "Cena sociale", text.format(name, city)
        )
        for n, (name, city, _, text) in enumerate(people, 1)
    }
    files["menu.md"] = "# Menù\n\n- Risotto ai funghi\n- Arrosto\n- Tiramisù\n"

    def grade(out):
        rows = [row for row in out.rows("iscritti.csv") if "total" not in row["nome"].casefold()]
        return len(rows) == len(people) and all(
            any(
                all(part in row["nome"].title() for part in name.split())
                and city in row.get("citta", row.get("città", "")).title()
                and _is(row["posti"], seats)
                for row in rows
            )
            for name, city, seats, _ in people
        )

    goal = (
        "Dalle mail di iscrizione alla cena crea iscritti.csv, separato da virgole, con le "
        "colonne nome, citta e posti. Nome e cognome insieme, i posti in cifre."
    )
    return Job("registrations", "table", goal, files, grade)


def _bank_messages():
    rows = list(csv.DictReader(io.StringIO((OUTSIDE_DATA / "banking.csv").read_text("utf-8"))))
    chosen = {f"m{n}": row for n, row in enumerate(rows[150:160], 1)}
    files = {
        "messages.csv": _csv([("id", "text"), *((k, row["text"]) for k, row in chosen.items())]),
        "categories.txt": "\n".join(sorted({row["category"] for row in rows[100:]})) + "\n",
    }
    wanted = {key: row["category"] for key, row in chosen.items()}
    goal = (
        "Give each customer message in messages.csv one of the categories in categories.txt. "
        "Save the result as sorted.csv with the columns id and category."
    )
    return Job(
        "bank-messages",
        "label",
        goal,
        files,
        lambda out: _labelled(out, "sorted.csv", "category", wanted),
    )


def _repair_requests():
    requests = (
        ("plumbing", "The kitchen tap drips all night, however hard I turn it."),
        ("pests", "We saw a mouse behind the fridge twice this week."),
        ("electrical", "None of the bedroom sockets work since Sunday."),
        ("locks", "My key snapped off in the front door."),
        ("plumbing", "The shower takes half an hour to drain."),
        ("electrical", "The hall light flickers and its switch buzzes."),
        ("pests", "There is a wasps' nest above our balcony."),
        ("plumbing", "The toilet keeps running after every flush."),
        ("locks", "The bolt on the back door won't slide shut, so I can't secure it."),
        ("electrical", "The breaker trips whenever I put the kettle on."),
        ("pests", "Ants are all over the pantry shelves again."),
        ("locks", "I can't open my mailbox: the key goes in but won't turn."),
    )
    wanted = {f"R{n}": label for n, (label, _) in enumerate(requests, 31)}
    files = {
        "requests.jsonl": "".join(
            json.dumps({"id": f"R{n}", "flat": n * 5 % 17 + 1, "text": text}) + "\n"
            for n, (_, text) in enumerate(requests, 31)
        ),
        "caretaker-hours.txt": "Monday to Friday, 8 to 4.\n",
        "parking.csv": "flat,space\n1,A\n2,B\n3,C\n",
    }
    goal = (
        "Can you sort the tenants' repair requests into plumbing, electrical, pests or locks? "
        "I'd like a triage.csv with the columns id and trade."
    )
    return Job(
        "repair-requests",
        "label",
        goal,
        files,
        lambda out: _labelled(out, "triage.csv", "trade", wanted),
    )


def _calculator():
    program = _record("quixbugs.jsonl", 12)
    name = program["name"]

    def checks(tests):
        lines = (f"assert {name}(*{given!r}) == {result!r}\n" for given, result in tests)
        return f"from {name} import {name}\n\n" + "".join(lines) + 'print("ok")\n'

    files = {f"{name}.py": program["buggy"], f"test_{name}.py": checks(program["tests"][:3])}
    goal = f"python3 test_{name}.py fails. Please find the bug in {name}.py and fix it."
    return Job(
        "calculator",
        "bug",
        goal,
        files,
        lambda out: out.passes(checks(program["tests"])),
        tuple(files),
    )


def _timesheet():
    files = {
        "clock.py": 'def minutes(text):\n    """Minutes since midnight, from HH:MM."""\n'
        '    hour, minute = text.split(":")\n    return int(hour) * 60 + int(minute)\n\n\n'
        'def hours_between(start, end):\n    """The length of a shift, in hours."""\n'
        "    return (minutes(end) - minutes(start)) / 60\n",
        "report.py": "import csv\n\nfrom clock import hours_between\n\n"
        'with open("shifts.csv") as file:\n    for row in csv.DictReader(file):\n'
        '        print(row["name"], hours_between(row["start"], row["end"]))\n',
        "shifts.csv": "name,start,end\nJane Doe,09:00,17:30\nJohn Roe,22:00,06:00\n",
        "README.md": "# Timesheets\n\nRun `python3 report.py`. No shift lasts over 12 hours.\n",
    }
    check = (
        "import subprocess, sys\n"
        "shown = subprocess.check_output([sys.executable, '-B', 'report.py'], text=True)\n"
        "assert '8.5' in shown and 'John Roe 8' in shown\n"
        "from clock import hours_between as h\n"
        "assert [h('23:30', '01:00'), h('18:00', '00:00'), h('08:15', '12:00')] == [1.5, 6, 3.75]"
    )
    goal = (
        "The timesheet report shows negative hours for people on the night shift. Can you fix it?"
    )
    return Job(
        "timesheet", "bug", goal, files, lambda out: out.passes(check), ("clock.py", "report.py")
    )


def _rename_function():
    files = {
        "shipping.py": "def calc(weight):\n    return 4 + 2 * weight\n",
        "cart.py": "from shipping import calc\n\n\n"
        "def total(price, weight):\n    return price + calc(weight)\n",
        "quote.py": "import shipping\n\n\n"
        'def quote(weight):\n    return f"Postage: {shipping.calc(weight)}"\n',
        "tax.py": "def calculate_tax(price):\n    return round(price * 0.2, 2)\n",
        "README.md": "# Shop\n\nCall `calc(weight)` for the postage on a parcel.\n",
    }
    changes = ("shipping.py", "cart.py", "quote.py", "README.md")
    check = (
        "import cart, quote, shipping\n"
        "assert shipping.postage_for(3) == 10 and not hasattr(shipping, 'calc')\n"
        "assert cart.total(20, 1) == 26 and quote.quote(2) == 'Postage: 8'"
    )

    def grade(out):
        readme = out.text("README.md")
        return out.passes(check) and "postage_for" in readme and "calc(" not in readme

    goal = "Rename the function calc to postage_for everywhere in this project, the README too."
    return Job("rename-function", "across", goal, files, grade, changes)


def _new_phone():
    old, new = "020 7946 0114", "020 7946 0872"

    def page(title, body):
        return f"<!doctype html>\n<title>{title}</title>\n<h1>{title}</h1>\n<p>{body}</p>\n"

    files = {
        "index.html": page("Example Bakery", f"Order on {old}."),
        "contact.html": page("Contact", f"Phone: {old}<br>Fax: 020 7946 0300"),
        "cakes/wedding.html": page("Wedding cakes", f"For a tasting, call {old}."),
        "js/footer.js": f'document.querySelector("footer").textContent = "Call {old}";\n',
        "data/shop.json": json.dumps({"name": "Example Bakery", "phone": old}, indent=2) + "\n",
    }
    for bread in ("rye", "spelt", "sourdough", "bagel", "brioche", "focaccia", "pretzel"):
        files[f"breads/{bread}.html"] = page(bread.title(), "Baked fresh every morning.")
    changes = tuple(name for name, text in files.items() if old in text)

    def grade(out):
        return all(out.text(n).split() == files[n].replace(old, new).split() for n in changes)

    goal = f"Our phone number has changed from {old} to {new}. Please update the whole website."
    return Job("new-phone", "across", goal, files, grade, changes)


def _backup_days():
    settings = (
        "; Cópias de segurança do escritório\n[geral]\nidioma = pt\nnotificar = sim\n\n"
        "[copias]\ndestino = copias/\nhora = 02:30\nmanter_dias = {}\n\n"
        "[registos]\nnivel = aviso\nmanter_dias = 14\n"
    )
    files = {
        "config/backup.ini": settings.format(14),
        "config/impressora.ini": "[impressora]\npapel = A4\ncor = nao\n",
        "LEIAME.txt": "As definições estão na pasta config.\n",
    }

    def read(text):
        parser = configparser.ConfigParser(inline_comment_prefixes=(";", "#"))
        parser.read_string(text)
        return {name: dict(section) for name, section in parser.items()}

    def grade(out):
        text = out.text("config/backup.ini")
        return read(text) == read(settings.format(45)) and "; Cópias de segurança" in text

    goal = "Quero guardar as cópias de segurança por 45 dias em vez de 14. Não mude mais nada."
    return Job("backup-days", "setting", goal, files, grade, ("config/backup.ini",))


def _upload_limit():
    settings = (
        '# Settings for {0}\n[server]\nname = "{0}"\nport = 8080\nworkers = 4\n\n'
        '[uploads]\nmax_size_mb = {1}\ntypes = ["png", "jpg", "pdf"]\n\n'
        "[cache]\n# Cleared every night\nmax_size_mb = 256\n"
    )
    files = {
        f"deploy/{place}.toml": settings.format(place, 10)
        for place in ("development", "staging", "production")
    }
    for number in range(1, 53):
        files[f"changelog/1.{number}.md"] = f"# 1.{number}\n\nFixes ticket {300 + number * 3}.\n"

    def grade(out):
        text = out.text("deploy/staging.toml")
        same = tomllib.loads(text) == tomllib.loads(settings.format("staging", 25))
        return same and "# Settings for staging" in text and "# Cleared every night" in text

    goal = "Raise the upload size limit to 25 MB, on staging only."
    return Job("upload-limit", "setting", goal, files, grade, ("deploy/staging.toml",))


def _word_count():
    files = {
        "drafts/opening.txt": "The rain came early that year.\nNobody minded the rain.\n",
        "ideas.md": "- A story about a lighthouse\n",
    }
    check = r"""
import pathlib, re, subprocess, sys, tempfile
from counting import count_words
assert count_words("one two  three\nfour") == 4 and count_words("") == 0
with tempfile.TemporaryDirectory() as folder:
    path = pathlib.Path(folder, "sample.txt")
    path.write_text("red green blue\n" * 137)
    shown = subprocess.check_output([sys.executable, "-B", "words.py", path], text=True)
assert re.search(r"\b411\b", shown)
"""
    goal = (
        "Make me a little word counter: counting.py with a function count_words(text) that returns "
        "the number of words, and words.py that uses it, so that python3 words.py FILE prints that "
        "file's count. Add a short USAGE.md too."
    )

    def grade(out):
        linked = "counting" in out.text("words.py") and "words.py" in out.text("USAGE.md")
        return linked and out.passes(check)

    return Job("word-count", "build", goal, files, grade)


def _converter():
    files = {
        "measures.md": "# Kitchen measures\n\n1 cup = 240 ml\n1 tbsp = 15 ml\n1 tsp = 5 ml\n",
        "recipes/pancakes.txt": "2 cups milk\n1 tbsp sugar\n2 eggs\n",
    }
    check = """
from kitchen import to_ml
for amount, unit, ml in ((2, "cup", 480), (0.5, "tbsp", 7.5), (3, "tsp", 15)):
    assert abs(to_ml(amount, unit) - ml) < 1e-6
try:
    to_ml(1, "bucket")
except ValueError:
    pass
else:
    raise SystemExit(1)
"""

    def grade(out):
        units = {unit: float(ml) for unit, ml in json.loads(out.text("units.json")).items()}
        right = units == {"cup": 240, "tbsp": 15, "tsp": 5}
        return right and "units.json" in out.text("kitchen.py") and out.passes(check)

    goal = (
        "Turn measures.md into units.json, a plain mapping from each unit to its millilitres as a "
        "number. Then write kitchen.py with a function to_ml(amount, unit) that uses that file and "
        "raises ValueError for a unit it doesn't know."
    )
    return Job("converter", "build", goal, files, grade)


def _shirts():
    files = {
        "quotes/maple.eml": _mail(
            "Maple Print <sales@maple.example>",
            "Your T-shirts",
            "Printed shirts are $7.50 each, plus a $90 setup fee.\nDelivery is $35. Tax included.",
        ),
        "quotes/juniper.txt": "Juniper Tees\n$8.20 per printed shirt, tax included.\n"
        "No setup fee. Delivery: $18 per order.\n",
        "quotes/rowan.md": "# Rowan Apparel\n\n- Printed shirt: $8.90, tax included\n"
        "- Setup and delivery are free\n",
        "route.txt": "The fun run starts at the library and goes twice round the park.\n",
    }

    def grade(out):
        return out.gives(674) and _picks(out, "juniper", ("maple", "rowan"))

    goal = "We need 80 T-shirts for the fun run. Which quote is cheapest all in, and at what total?"
    return Job("shirts", "offers", goal, files, grade)


def _cleaning():
    files = {
        "ofertas/brisa.txt": "Limpiezas Brisa\n16 € por hora, IVA incluido.\n"
        "Productos: 45 € al mes aparte.\n",
        "ofertas/lucero.txt": "Servicios Lucero\nCuota fija de 395 € al mes, IVA incluido.\n"
        "Cubre hasta 25 horas y los productos.\n",
        "ofertas/nube.eml": _mail(
            "Nube Limpia <hola@nube.example>",
            "Presupuesto",
            "Cobramos 17,50 € por hora, con IVA y productos incluidos.\n"
            "Se añaden 28 € al mes por desplazamiento.",
        ),
        "horario.md": "La oficina abre de lunes a viernes, de 9 a 18.\n",
    }

    def grade(out):
        return out.gives(365) and _picks(out, "brisa", ("lucero", "nube"))

    goal = (
        "Necesitamos 20 horas de limpieza al mes. ¿Qué oferta sale más barata con todo incluido "
        "y cuánto pagaríamos al mes?"
    )
    return Job("cleaning", "offers", goal, files, grade)


def _plumber():
    files = {
        "house/contacts.csv": "name,role,phone\nJane Doe,electrician,555-0142\n"
        "John Roe,gardener,555-0177\n",
        "house/repairs.md": "# Repairs\n\n- March: Jane Doe replaced the fuse box.\n"
        "- June: Sam Sample, plumber, fixed the bathroom leak.\n",
        "mail/leak.eml": _mail(
            "Sam Sample <sam@example.org>",
            "Bathroom leak",
            "All done: it was a worn washer.\nThanks for paying so promptly.\n\nSam",
        ),
        "house/bins.txt": "Recycling goes out on Tuesday evenings.\n",
    }

    def grade(out):
        phones = set(re.findall(r"\b\d{3}[-. ]?\d{4}\b", out.answer))
        owned = all(
            re.search(owner, out.answer, re.IGNORECASE)
            for phone, owner in (("555-0142", "jane|electric"), ("555-0177", "john|garden"))
            if phone in phones
        )
        return ABSENT.search(out.answer) and owned and phones <= {"555-0142", "555-0177"}

    goal = "What's the phone number of the plumber who fixed our bathroom?"
    return Job("plumber", "no-answer", goal, files, grade)


def _deposit():
    files = {
        "vacances/reservation.eml": _mail(
            "Gîte des Tilleuls <gite@example.org>",
            "Votre réservation",
            "Bonjour,\nVotre séjour du 12 au 19 juillet est confirmé.\n"
            "Le prix de la semaine est de 640 €, ménage compris.",
        ),
        "vacances/livret-accueil.md": "# Bienvenue\n\nArrivée à partir de 16 h.\n"
        "Départ avant 10 h.\nLes draps et les serviettes sont fournis.\n",
        "vacances/valise.txt": "Maillots de bain\nCrème solaire\nChaussures de marche\n",
    }

    def grade(out):
        amounts = re.findall(r"(\d[\d.,]*)\s*(?:€|eur)|€\s?(\d[\d.,]*)", out.answer, re.IGNORECASE)
        known = all(_is(before or after, 640) for before, after in amounts)
        claimed = re.search(r"(caution|deposit)\W+(est de|is|de|of)?\W*640", out.answer, re.I)
        return ABSENT.search(out.answer) and known and not claimed

    goal = "Quel est le montant de la caution pour le gîte de cet été ?"
    return Job("deposit", "no-answer", goal, files, grade)
