version: 1
match: "http://127.0.0.1:*/app*"
tools:
  by_submit:
    description: Fill the form and submit it.
    steps:
      - fill: {label: Title, value: milk}
      - submit: form
  by_click:
    description: Fill the form and click its button.
    steps:
      - fill: {label: Title, value: milk}
      - click: {role: button, label: Save}
  by_http:
    description: Send the form without using the page.
    steps:
      - http: {url: /app, method: POST, submit: form, form: {title: milk}}
