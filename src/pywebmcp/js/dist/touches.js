(exported=>{"use strict";exported=function(){let e=performance.eventCounts;return(e.get("keydown")??0)+(e.get("pointerdown")??0)};;return exported})()
