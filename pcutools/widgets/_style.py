"""The widgets' style sheet. Colours come from the notebook's theme."""

CSS = """
.pcu {
  --pcu-text: var(--jp-ui-font-color1, #222);
  --pcu-faint: var(--jp-ui-font-color2, #666);
  --pcu-line: var(--jp-border-color2, #ddd);
  --pcu-accent: var(--jp-brand-color1, #1976d2);
  --pcu-good: #1b7f3b; --pcu-bad: #c62828; --pcu-doubt: #9a5b00;
  max-width: 1080px; gap: 8px; color: var(--pcu-text);
}
[data-jp-theme-light="false"] .pcu {
  --pcu-good: #6fd08c; --pcu-bad: #ff8a80; --pcu-doubt: #ffc266;
}
[data-jp-theme-light="false"] .pcu img { filter: invert(0.92) hue-rotate(180deg); }
.pcu .widget-box, .pcu .widget-gridbox { overflow: visible; }
.pcu .pcu-card { border: 1px solid var(--pcu-line); border-radius: 6px; padding: 8px 12px; }
.pcu .widget-vbox { gap: 3px; }
.pcu .widget-html:has(> .widget-html-content:empty) { display: none; }
.pcu .widget-dropdown > select { appearance: auto; background-image: none; padding-right: 2px; }
.pcu .widget-checkbox input { vertical-align: middle; }
.pcu .jupyter-widget-Collapse-header, .pcu .jupyter-widget-Collapse-contents {
  background: none; border: 0; padding: 2px 0; font-weight: normal; color: var(--pcu-faint);
}
.pcu .pcu-pair > * { width: auto; flex: 1 1 0; min-width: 0; }
.pcu .pcu-pair > :first-child { flex-grow: 1.8; }
.pcu .pcu-named > .widget-label { color: var(--pcu-accent); font-weight: 600; }
.pcu .pcu-named :is(select, input, textarea) { border-color: var(--pcu-accent); }
.pcu .widget-select-multiple > select { min-width: 0; }
.pcu .widget-accordion .pcu-grid .widget-label { width: 98px; }
.pcu .pcu-symbols .widget-hbox > * { flex: 1 1 0; width: auto; min-width: 0; align-self: center; }
.pcu .pcu-symbols .pcu-message { text-align: right; padding-right: 6px; }
.pcu .pcu-source { flex-direction: column; }
.pcu .pcu-source > .widget-label { text-align: left; }
.pcu .pcu-source textarea { font-family: var(--jp-code-font-family, monospace); width: 100%;
  resize: vertical; flex: none; }
.pcu .pcu-form { margin: 0 12px 0 -4px; }
.pcu .pcu-offer { max-width: 100%; }
.pcu summary { cursor: pointer; }
.pcu .pcu-row { flex-flow: row wrap; align-items: center; gap: 2px 6px; }
.pcu .pcu-grid { grid-template-columns: repeat(auto-fit, minmax(250px, 1fr)); gap: 2px 14px; }
.pcu .pcu-grid > * { width: auto; }
.pcu .pcu-columns { flex-flow: row wrap; align-items: flex-start; gap: 6px 16px; }
.pcu .pcu-columns > * { flex: 1 1 380px; min-width: 0; }
.pcu .pcu-figures { justify-content: space-around; gap: 12px; }
.pcu .pcu-figures > * { flex: 0 1 auto; min-width: 0; }
.pcu .widget-readout { min-width: 44px; max-width: none; margin-left: 6px; text-align: left; }
.pcu .pcu-grid .widget-readout { width: 44px; }
.pcu .pcu-wide .widget-readout { white-space: nowrap; min-width: 110px; }
.pcu .pcu-steps .widget-readout { min-width: 170px; }
.pcu .widget-image { max-width: 100%; object-fit: contain; align-self: center; margin: 0; }
.pcu .widget-html-content, .pcu .widget-htmlmath-content { line-height: 1.45; min-width: 0;
  flex: 1 1 0; }
.pcu .jupyter-button { width: auto; border-radius: 4px; padding: 0 12px; }
.pcu .pcu-stale { opacity: 0; transition: opacity 0.1s 0.15s; }
.pcu .pcu-gone { display: none; }

.pcu-message { overflow-wrap: anywhere; }
.pcu-message p { margin: 0 0 2px; }
.pcu-note { color: var(--pcu-faint); font-size: 12px; }
.pcu-message samp { display: block; white-space: pre; overflow-x: auto; }
.pcu-title { font-weight: 600; }
.pcu-good { color: var(--pcu-good); font-weight: 600; }
.pcu-doubt { color: var(--pcu-doubt); font-weight: 600; }
.pcu-error { border-left: 3px solid var(--pcu-bad); padding: 4px 10px; background: #c6282818; }

.pcu-equations {
  display: grid; grid-template-columns: max-content minmax(0, 1fr); gap: 7px 4px;
  align-items: baseline; font-size: 16px; padding: 6px 0; overflow: auto hidden;
}
.pcu-left { text-align: right; }
.pcu-terms { display: flex; flex-wrap: wrap; align-items: baseline; gap: 4px 1px; }
.pcu-term { white-space: nowrap; padding: 1px 2px; border-radius: 4px; }
.pcu-term::after { font: 11px sans-serif; vertical-align: super; margin-left: 2px; }
.pcu-correct::after { content: "✓"; color: var(--pcu-good); }
.pcu-wrong, .pcu-missing, .pcu-imprecise { margin: 0 2px; padding: 0 5px 1px; line-height: 1.3;
  text-align: center; }
.pcu-wrong::after, .pcu-missing::after, .pcu-imprecise::after { display: block; font-size: 10px; }
.pcu-wrong { color: var(--pcu-bad); border: 1px solid; }
.pcu-wrong::after { content: "✗ wrong"; }
.pcu-missing { color: var(--pcu-doubt); border: 1px dashed; }
.pcu-missing::after { content: "missing"; }
.pcu-imprecise { border: 1px dotted; }
.pcu-imprecise::after { content: "imprecise"; color: var(--pcu-doubt); }
.pcu-tag { margin-left: 10px; font-size: 12px; color: var(--pcu-doubt); }
.pcu-block { font-size: 16px; padding: 6px 0; overflow: auto hidden; }
.pcu-ranking { overflow-x: auto; margin-top: 8px; }
.pcu-ranking table { border-collapse: collapse; table-layout: fixed; width: 100%;
  min-width: 680px; }
.pcu-ranking :is(th, td) { padding: 2px 6px; text-align: right; width: 62px;
  border-top: 1px solid var(--pcu-line); }
.pcu-ranking :is(th, td):nth-child(-n + 2) { text-align: left; width: 90px; }
.pcu-ranking :is(th, td):last-child { text-align: left; width: auto; padding-left: 18px; }
.pcu-ranking th { font-weight: normal; color: var(--pcu-faint); border: 0; }
.pcu-ranking :is(.pcu-block, .pcu-equations) { font-size: 13px; }
.pcu-trials { display: grid; grid-template-columns: repeat(auto-fit, minmax(270px, 1fr));
  gap: 8px 18px; }
.pcu-trials .pcu-equations { font-size: 13px; }

.pcu-copy textarea { display: block; width: 360px; max-width: 100%; height: 120px;
  font: 12px monospace; color: inherit; background: transparent; }
.pcu-heat { display: flex; flex-wrap: wrap; gap: 6px 28px; font-size: 12px; }
.pcu-heat table { flex: 1 1 300px; max-width: 520px; border-spacing: 2px; table-layout: fixed;
  width: 300px; border-collapse: separate; }
.pcu-heat caption { font-weight: 600; font-size: 13px; padding: 4px; }
.pcu-heat th { font-weight: normal; color: var(--pcu-faint); white-space: nowrap; }
.pcu-heat th[scope="row"] { text-align: right; padding-right: 6px; }
.pcu-heat td { padding: 0; }
.pcu-heat button { display: block; width: 100%; height: 26px; border: 0; border-radius: 3px;
  font: inherit; cursor: pointer; background: #8882; }
.pcu-heat button:has(small) { color: inherit; line-height: 1;
  background: repeating-linear-gradient(135deg, #8884 0 3px, transparent 3px 7px); }
.pcu-heat small { display: block; font-size: 10px; }
.pcu-heat button:disabled { cursor: default; }
.pcu-heat button[aria-pressed="true"] { outline: 2px solid var(--pcu-text); font-weight: 700; }
"""
