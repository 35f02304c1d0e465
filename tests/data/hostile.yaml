# Names and texts that must stay text in every format. It is marked as a snapshot, where a name may be empty.
format_version: 2
packages: [{name: hostile.yaml}]
operators:
  - name: ../x
    domain: ../up
    doc: &text |
      <script>alert(1)</script> [click](javascript:alert(2)) javascript:alert(3) {{ 7*7 }} a|b """ \N
      <img src=x onerror=alert(4)> $\href{javascript:alert(5)}{x}$ <!-- opdocgen:end -->

      .. raw:: html

         <script>alert(6)</script>

      ```{raw} html
      <script>alert(7)</script>
      <!-- opdocgen:end -->
      ```
    attributes:
      - {name: "<script>", default: "\"\"\"`|</code><script>\n.. raw:: html", description: *text}
      - {name: class, default: .inf}
      - {name: K, default: [1]}
    inputs:
      - {name: K, type: "<script>", option: optional, description: *text}
      - {name: "a b\n.. raw:: html", type: "*T*"}
      - {name: global}
      - {name: global}
    outputs: [{name: outputs..., option: variadic, description: *text}]
    type_constraints: [{name: "<script>", types: [float, "<script>"], description: *text}]
  - {name: README, domain: my.ops, doc: readme text}
  - {name: index, domain: my.ops, doc: index text}
  - {name: CON, domain: my.ops, doc: device text}
  - {name: Foo, domain: my.ops, doc: upper text}
  - {name: foo, domain: my.ops, doc: lower text}
  - {name: "", domain: my.ops, doc: nameless text}
  - {name: "<script>|*a* `b` [c](d) e_", domain: my.ops, doc: marked text}
  - {name: float, domain: My.Ops, doc: builtin text}
  - {name: "名前", domain: types.md, doc: wide text}
kernels:
  - {operator: ../x, domain: ../up, provider: "<script>", types: {"<script>": [float]}}
examples:
  - {operator: ../x, domain: ../up, name: "<script>", code: "```\n<script>alert(8)</script>"}
