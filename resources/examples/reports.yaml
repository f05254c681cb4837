goal: Put the key facts of each report in one table
inputs:
  reports: reports/*
agents:
  - name: extractor
    description: Copies facts out of a document.
    systemPrompt: You copy facts out of documents exactly. Where a fact is missing you write null, and never guess.
    temperature: 0
    tools: [file_read]
tasks:
  - title: Extract
    description: >-
      Read the file {{item}}. Answer with a JSON object: "file" is {{item}}, "date" is the report's date
      as YYYY-MM-DD, "site" is the place that it is about, "cost" is its total cost as a number,
      and "finding" is its main finding in one sentence.
    assignee: extractor
    over: {files: "{{reports}}"}
    maxRetries: 1
    outputSchema:
      type: object
      required: [file, date, site, cost, finding]
      additionalProperties: false
      properties:
        file: {type: string}
        date: {type: [string, "null"]}
        site: {type: [string, "null"]}
        cost: {type: [number, "null"]}
        finding: {type: [string, "null"]}
  - title: Validate
    description: Notes beside each row what is missing or impossible. It needs python3.
    dependsOn: Extract
    command: |
      python3 - <<'END'
      import datetime, json, os

      with open(os.environ["WINDAG_INPUTS"], encoding="utf-8") as file:
          items = json.loads(json.load(file)["Extract"])
      rows = []
      for number, item in enumerate(items, 1):
          row = item if isinstance(item, dict) else {"file": f"Report {number}, which was not read"}
          faults = [f"no {name}" for name in ("date", "site", "cost", "finding") if row.get(name) in (None, "")]
          try:
              if row.get("date"):
                  datetime.datetime.strptime(str(row["date"]), "%Y-%m-%d")
          except ValueError:
              faults.append("not a date")
          if isinstance(row.get("cost"), (int, float)) and row["cost"] < 0:
              faults.append("negative cost")
          rows.append({**row, "problems": "; ".join(faults)})
      print(json.dumps(rows))
      END
  - title: Merge
    description: Writes reports.csv, and lists the rows that need a look. It needs python3.
    dependsOn: Validate
    produces: reports.csv
    command: |
      python3 - <<'END'
      import csv, json, os

      def cell(value):
          # A spreadsheet would take such text for a formula.
          risky = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
          return "'" + value if risky else value

      with open(os.environ["WINDAG_INPUTS"], encoding="utf-8") as file:
          rows = json.loads(json.load(file)["Validate"])
      columns = ["file", "date", "site", "cost", "finding", "problems"]
      with open("reports.csv", "w", encoding="utf-8-sig", newline="") as file:
          table = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
          table.writerow(columns)
          table.writerows([cell(row.get(name)) for name in columns] for row in rows)
      flagged = [row for row in rows if row["problems"]]
      print(f"Rows in reports.csv: {len(rows)}. Rows that need a look: {len(flagged)}.\n")
      for row in flagged:
          print(f"- {row.get('file')}: {row['problems']}")
      END
  - title: Review
    type: gate
    description: >-
      Look at the rows that are listed. To mend one, find its file with Ctrl+F
      and choose Task › Correct its output. The table is then made again.
    dependsOn: Merge
