// What Microsoft's renderer leaves to its host: the buttons, the inputs and the card's background.

export const TEAMS_STYLE = `
  .teams { overflow: hidden; color: light-dark(#242424, #fff); background: light-dark(#fff, #292929);
    .ac-actionSet { flex-wrap: wrap; row-gap: 8px; }
    .ac-pushButton { flex: none !important; padding: 5px 14px; font: 600 14px sans-serif;
      color: inherit; background: none; border: 1px solid #999; border-radius: 4px; }
    textarea { field-sizing: content; }
  }
`;

const colour = (value) => ({ default: value, subtle: value });
const foregroundColors = {
  default: { default: "#ffffff", subtle: "#bfffffff" },
  accent: colour("#a6a7dc"),
  attention: colour("#f9526b"),
};
const panel = (backgroundColor) => ({ backgroundColor, foregroundColors });

/** An approximation of the dark theme, to be laid over the light host configuration. */
export const DARK_HOST = {
  containerStyles: {
    default: panel("#292929"),
    emphasis: panel("#1f1f1f"),
    accent: panel("#2f2f4a"),
    warning: panel("#463100"),
  },
};
