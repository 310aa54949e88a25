version: 1
url: https://wagtail.example/
tools:
  publish_article:
    description: Fill in the new article and publish it.
    parameters:
      title: The title
      body: The text, with one paragraph on each line
    steps:
      - fill: {css: "#id_title", value: $title}
      - fill: {css: "[contenteditable=true]", value: $body}
      - click: {role: button, label: More actions}
      - click: {role: button, label: Publish}
      - extract: .messages .success
