version: 1
match: "http://127.0.0.1:*/app*"
tools:
  search:
    description: Search.
    read_only: true
    parameters: {q: Words}
    steps:
      - fill: {label: Words, value: $q}
      - click: {role: button, label: Search}
        timeout: 1
      - extract: {list: "#rows li", empty: {text: Nothing found}, fields: {name: b}}
        timeout: 1.5
  order:
    description: Order, over two page loads.
    parameters:
      item: What
      size: {enum: [S, L], default: L}
      gift: {type: boolean, required: false}
    steps:
      - navigate: /form
      - fill: {label: Item, value: $item}
      - select: {label: Size, value: $size}
      - check: {label: Gift, value: $gift}
      - submit: form
      - assert: {role: alert, absent: true}
      - wait: {url: /done}
      - extract: {table: table}
  pick:
    description: Click a row.
    parameters: {id: Which}
    steps:
      - click: 'button[data-id="$id"]'
        timeout: 0.2
      - extract: output
  get:
    description: Read JSON.
    parameters: {id: Which}
    steps:
      - http: {url: "/api/$id", query: {q: $id}, pick: "items[].{n: name}"}
  edit:
    description: Send a fetched form.
    parameters: {item: What}
    steps:
      - http:
          url: /form
          method: POST
          submit: {role: button, label: Order}
          form: {item: $item, size: Large, gift: true}
          extract: {table: table}
  post:
    description: Send with a token.
    steps:
      - http: {url: /save, method: POST, form: {a: no}, csrf: {css: "meta[name=token]", field: token}}
  html:
    description: Read HTML.
    steps:
      - http:
          url: /list
          extract: {list: li, fields: {price: {css: i, number: true}, link: {label: More, attribute: href}}}
  routed:
    description: Only on one route.
    match: "http://127.0.0.1:*/app/sub"
    steps:
      - extract: h1
