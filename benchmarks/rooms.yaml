version: 1
tools:
  find_rooms:
    description: Find the meeting rooms that seat at least this many people.
    read_only: true
    parameters:
      capacity: {type: integer, minimum: 1}
    steps:
      - http:
          url: /
          query: {capacity: $capacity}
          extract:
            list: ul.rooms > li
            empty: {text: No rooms}
