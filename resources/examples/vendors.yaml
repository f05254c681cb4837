goal: Recommend a vendor for {{need}}, with a source for every figure
inputs:
  need: null
  documents: vendors/*.pdf
  criteria: price, support, security and the cost of leaving
  tone: plain and neutral
agents:
  - name: analyst
    description: Reads documents and compares what they say.
    systemPrompt: >-
      You are an analyst. Report only what a source says, and name the file or URL for each figure.
      Where a source is silent, write "not stated".
  - name: writer
    description: Writes memos for people who decide.
    systemPrompt: You write short memos. Keep every figure and its source exactly as you were given them.
tasks:
  - title: Read each vendor
    description: >-
      Read {{item}}, and any page that it links to for prices or terms. Name the vendor,
      and report what it offers on {{criteria}}. Quote each figure with its source.
    assignee: analyst
    over: {files: "{{documents}}"}
    maxRetries: 1
  - title: Compare them
    description: >-
      Make one Markdown table with a row for each vendor and a column for each of {{criteria}}.
      Put prices in the same unit, show how you converted them, and keep the sources.
    assignee: analyst
    dependsOn: Read each vendor
    verify: Every figure in the table is in the inputs and has a source.
    maxRetries: 1
  - title: Are the figures right?
    type: gate
    description: Check the table against its sources. You can correct a figure here.
    dependsOn: Compare them
  - title: Write the memo
    description: >-
      Write a one-page memo to memo.md: the recommendation, the table, the main risk, and the sources.
      Make its tone {{tone}}. Answer with the memo too.
    assignee: writer
    dependsOn: Are the figures right?
    produces: memo.md
  - title: Approve the memo
    type: gate
    dependsOn: Write the memo
