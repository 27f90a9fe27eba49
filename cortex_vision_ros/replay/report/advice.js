// Why there are no objects. A change of parameter is advised only on evidence: most views have a far wall, so depth
// beyond the workspace is none while things are found within it.

const EMPTY_WORKSPACE = 0.1; // the share of the measured depth, under which the workspace has missed the scene

const workspace = data.workspace;
const workspaceText = `the workspace, ${workspace.nearest} to ${workspace.farthest}\u00a0m`;

function whyEmpty({ spread, last_seen: last }) {
  if (!last) return aboutDepth(spread);
  const sighting = `${shortTitle(last)} was last seen at ${seconds(last)}, at a depth of ${metres(last.depth)}`;
  if (!last.went_too_far) return `${sighting}. ${aboutDepth(spread)}`;
  return `${sighting}, moving out of ${workspaceText}. To follow it further, raise the parameter \`farthest\`.`;
}

function aboutDepth(spread) {
  if (!spread) return "No depth was measured.";
  return `Nothing of ${workspace.smallest} to ${workspace.largest}\u00a0m (\`smallest\`, \`largest\`) stood out in ` +
    `${workspaceText}, which holds ${Math.round(100 * spread.in_workspace)}% of the measured depth.`;
}

function whyNoTracks() {
  if (!data.count) return "No frame could be processed.";
  if (data.blind === data.count) return "Every frame was blind, so that does not mean that nothing was there.";
  const spreads = frames.filter(frame => !frame.blind && frame.spread).map(frame => frame.spread);
  const usual = spreads.sort((one, other) => one.median - other.median)[spreads.length >> 1];
  if (!usual || usual.in_workspace >= EMPTY_WORKSPACE) return aboutDepth(usual);
  const cure = usual.median > workspace.farthest ? "raise the parameter `farthest`" : "lower the parameter `nearest`";
  return `${aboutDepth(usual)} The median depth is ${metres(usual.median)}. To find things there, ${cure}.`;
}
