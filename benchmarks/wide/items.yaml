version: 1
tools:
  take_item:
    description: Take the last item, and say what its button then shows.
    read_only: true
    steps:
      - click: li:last-child button
      - extract: li:last-child button
