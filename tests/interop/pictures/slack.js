// An approximation of how Slack draws the blocks that sayso uses. Slack publishes no renderer.

export const SLACK_STYLE = `
  .slack { font: 15px/22px Lato, sans-serif; color: light-dark(#1d1c1d, #d1d2d3);
    background: light-dark(#fff, #1a1d21); padding: 12px 16px; box-sizing: border-box;
    white-space: pre-wrap; overflow-wrap: anywhere;
    --line: light-dark(#ddd, #45484c); --faint: light-dark(#616061, #ababad);
    pre, code { font: 12px/18px monospace; background: light-dark(#f6f6f6, #232529);
      border: 1px solid var(--line); }
    pre { margin: 4px 0; padding: 8px; border-radius: 4px; white-space: inherit; }
    code { padding: 2px 3px; border-radius: 3px; color: light-dark(#c01343, #e8912d); }
    blockquote { margin: 4px 0; padding-left: 12px; border-left: 4px solid var(--line); }
    button { margin: 8px 8px 0 0; padding: 0 12px; font: bold 13px/26px Lato, sans-serif;
      color: inherit; background: none; border: 1px solid #999; border-radius: 4px; }
    nav { margin-bottom: 8px; }
    .primary { background: #007a5a; border-color: #007a5a; color: #fff; }
    .danger { background: #e01e5a; border-color: #e01e5a; color: #fff; }
    u { color: light-dark(#1264a3, #1d9bd1); text-decoration: none; }
    h2 { margin: 0 0 8px; }
    label { display: block; margin-top: 8px; font-weight: bold; }
    output { display: block; min-height: 22px; padding: 6px; border: 1px solid #999; }
    footer { font-size: 13px; color: var(--faint); }
    hr { border: 0; border-top: 1px solid var(--line); }
  }
`;

const CONTAINERS = {
  rich_text: "div",
  rich_text_section: "div",
  rich_text_quote: "blockquote",
  rich_text_preformatted: "pre",
  actions: "nav",
  context: "footer",
};
const STYLES = { bold: "b", code: "code", strike: "s" };

const escape = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;");
const tag = (name, html) => `<${name}>${html}</${name}>`;

export const slackHtml = (nodes) => nodes.map(nodeHtml).join("");

function nodeHtml(node) {
  if (node.type in CONTAINERS) return tag(CONTAINERS[node.type], slackHtml(node.elements));
  switch (node.type) {
    case "text":
    case "plain_text":
      return tag(STYLES[Object.keys(node.style ?? {})[0]] ?? "span", escape(node.text));
    case "link":
      return tag("u", escape(node.text));
    case "date":
      return escape(node.fallback);
    case "user":
      return escape(`@${node.user_id}`);
    case "divider":
      return "<hr>";
    case "button":
      return `<button class="${node.style ?? ""}">${escape(node.text.text)}</button>`;
    case "modal": {
      const submit = node.submit ? [{ type: "button", style: "primary", text: node.submit }] : [];
      return tag("h2", nodeHtml(node.title)) + slackHtml([...node.blocks, ...submit]);
    }
    case "input": {
      const hint = node.hint ? tag("footer", nodeHtml(node.hint)) : "";
      return tag("label", nodeHtml(node.label)) + nodeHtml(node.element) + hint;
    }
    case "plain_text_input":
      return tag("output", escape(node.initial_value ?? ""));
    case "checkboxes":
      return node.options.map((option) => tag("div", `☐ ${nodeHtml(option.text)}`)).join("");
    default:
      throw new Error(`no drawing for ${node.type}`);
  }
}
