goal: Answer each support ticket, and leave out the spam
tasks:
  - title: Triage
    over: {rows: tickets.csv}
    saveAs: triage.xlsx
    tasks:
      - title: Classify
        description: |-
          Sort this ticket.
          bug: the product does not work as it should.
          billing: prices, payments or invoices.
          spam: an advert that has nothing to do with us.
          The ticket: {{item.text}}
        outputSchema:
          type: object
          properties:
            kind: {enum: [bug, billing, spam]}
          required: [kind]
      - title: Reply
        when: {task: Classify, field: kind, isNot: spam}
        repeat:
          until: {task: Review, field: ok, is: true}
          max: 3
        tasks:
          - title: Draft
            description: >-
              Write a reply of two sentences to the customer who wrote this ticket.
              Say that we are looking into it, and promise nothing else.
          - title: Review
            description: The draft is ok if it is polite and is about what the ticket says.
            dependsOn: Draft
      - title: Approve
        type: gate
        dependsOn: Reply
