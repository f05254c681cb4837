goal: Make a shopping list, and keep it once you approve
inputs:
  extra: coffee
tasks:
  - title: List fruit
    command: (echo pears&& echo apples)> fruit.txt
    produces: fruit.txt
    singleton: false
  - title: List the rest
    command: (echo rice&& echo {{extra}})> rest.txt
    produces: rest.txt
    singleton: false
  - title: Merge and sort
    description: What a command prints is its output.
    command: (sort fruit.txt&& sort rest.txt)> unsorted.txt && sort unsorted.txt
    produces: unsorted.txt
    dependsOn: [List fruit, List the rest]
  - title: Is the list right?
    type: gate
    description: Approve to keep the list, or reject it and nothing more runs.
    dependsOn: Merge and sort
  - title: Keep the list
    command: sort unsorted.txt> shopping.txt && sort shopping.txt
    produces: shopping.txt
    dependsOn: Is the list right?
