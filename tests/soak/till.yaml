version: 1
tools:
  adapter_http:
    description: Pay by a request.
    parameters: {order: The order}
    steps:
      - http: {method: POST, url: effect, form: {order: $order}}
  adapter_click:
    description: Pay on this page.
    parameters: {order: The order}
    steps:
      - fill: {label: Adapter order, value: $order}
      - click: {role: button, label: Pay by adapter}
      - wait: {css: "#adapter output", text: $order}
      - extract: "#adapter output"
  adapter_load:
    description: Pay with a form, and read the next page.
    parameters: {order: The order}
    steps:
      - fill: {label: Posted order, value: $order}
      - click: {role: button, label: Post the order}
      - wait: {css: main, text: $order}
      - extract: main
