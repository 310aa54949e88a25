version: 1
url: https://gitea.example/
tools:
  report_with_file:
    description: Open an issue with an attachment.
    parameters:
      title: The title
      file: The file to attach
    steps:
      - fill: {label: Title, value: $title}
      - upload: {css: .dz-button, value: $file}
      - wait: .dz-success
      - click: {role: button, label: Create Issue}
      - extract: h1
