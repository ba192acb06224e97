// An approximation of how Slack draws the blocks that sayso uses. Slack publishes no renderer.

export const SLACK_STYLE = `
  main { font: 15px/22px Lato, sans-serif; color: #1d1c1d; white-space: pre-wrap; }
  pre, code { font: 12px/18px monospace; background: #f6f6f6; border: 1px solid #ddd; }
  pre { margin: 4px 0; padding: 8px; border-radius: 4px; white-space: inherit; }
  code { padding: 2px 3px; border-radius: 3px; color: #c01343; }
  blockquote { margin: 4px 0; padding-left: 12px; border-left: 4px solid #ddd; }
  button { margin: 8px 8px 8px 0; padding: 0 12px; font: bold 13px/26px Lato, sans-serif;
    background: #fff; border: 1px solid #bbb; border-radius: 4px; }
  .primary { background: #007a5a; border-color: #007a5a; color: #fff; }
  .danger { background: #e01e5a; border-color: #e01e5a; color: #fff; }
  footer { font-size: 13px; color: #616061; }
  hr { border: 0; border-top: 1px solid #ddd; }
`;

const CONTAINERS = {
  rich_text: "div",
  rich_text_section: "div",
  rich_text_quote: "blockquote",
  rich_text_preformatted: "pre",
  actions: "div",
  context: "footer",
};

const escape = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;");
const tag = (name, html) => `<${name}>${html}</${name}>`;

export const slackHtml = (nodes) => nodes.map(nodeHtml).join("");

function nodeHtml(node) {
  if (node.type in CONTAINERS) return tag(CONTAINERS[node.type], slackHtml(node.elements));
  switch (node.type) {
    case "text":
    case "plain_text":
      return tag(node.style?.bold ? "b" : node.style?.code ? "code" : "span", escape(node.text));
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
    default:
      throw new Error(`no drawing for ${node.type}`);
  }
}
