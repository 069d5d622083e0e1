repository:
  url: ""
