// Prepares the document, and gives out the functions that script.rs calls.

// WebRTC passes any proxy, and a remote browser lacks the launch flags that prevent that.
delete window.RTCPeerConnection;
delete window.webkitRTCPeerConnection;

trackClosedRoots();
trackTimers();
trackBodies();
trackEdits();
applyStyles();
addEventListener("scroll", noteChange, { capture: true, passive: true });

// The page can neither replace these functions nor change them.
const functions = { settle, watch, report, inspect, url, read, remember, inspectInside };
Object.defineProperty(window, "__loopproof", { value: Object.freeze(functions) });
return functions;
