goal: "Add this feature to the repository in the workspace: {{feature}}"
inputs:
  feature: null
  tests: python3 -m pytest -q
agents:
  - name: coder
    description: Reads, writes and tests code.
    systemPrompt: >-
      You are a software engineer. Read the code around a change before you make it,
      follow its conventions, and change no more than the task needs.
  - name: writer
    description: Writes documentation.
    systemPrompt: You write short, exact documentation in the voice of the pages around it.
  - name: reviewer
    description: Reviews changes without making any.
    systemPrompt: You review code for faults, missed cases and needless complexity. Name files and lines.
    tools: [file_read, glob, grep]
tasks:
  - title: Design the change
    description: >-
      Find where the feature belongs. Say which files change and how, what the new names are,
      and which cases the tests must cover. Change nothing yet.
    assignee: coder
  - title: Implement it
    type: composite
    description: Make the change as designed, with its tests, and add a line to the changelog.
    assignee: coder
    dependsOn: Design the change
    writes: CHANGELOG.md
    check: eval {{tests}}
    maxRetries: 1
  - title: Document it
    description: Describe the feature in the README as designed, and note that in the changelog.
    assignee: writer
    dependsOn: Design the change
    writes: [README.md, CHANGELOG.md]
  - title: Run all the tests
    command: eval {{tests}}
    dependsOn: [Implement it, Document it]
  - title: Review the change
    description: Read the changed files against the design. List what should be mended, worst first.
    assignee: reviewer
    dependsOn: [Design the change, Implement it, Document it]
  - title: Keep the change?
    type: gate
    description: Read the diff and the review. Send it back with a note to have something mended.
    dependsOn: [Implement it, Document it, Run all the tests, Review the change]
