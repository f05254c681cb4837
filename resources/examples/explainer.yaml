goal: Explain {{topic}} to {{audience}}
inputs:
  topic: heat pumps
  audience: a homeowner who is deciding whether to buy one
agents:
  - name: researcher
    description: Gathers and compares facts.
    systemPrompt: >-
      You are a researcher. Give concrete facts and figures, say where each comes from
      when you know, and never invent a source.
  - name: writer
    description: Explains things in plain words.
    systemPrompt: You are a writer. Be clear and brief, and keep to the facts that you were given.
tasks:
  - title: How it works
    description: "In at most eight points, set out the principle and the main parts of: {{topic}}."
    assignee: researcher
  - title: Benefits and costs
    description: List what {{topic}} can gain for {{audience}}, and at what cost. Give typical figures.
    assignee: researcher
  - title: Limits and alternatives
    description: Say when to avoid {{topic}}, and what to consider instead.
    assignee: researcher
  - title: Write the explainer
    description: >-
      From the research, write about 500 words on {{topic}} for {{audience}}.
      Open with the recommendation, and end with three questions to ask before deciding.
    assignee: writer
    dependsOn: [How it works, Benefits and costs, Limits and alternatives]
