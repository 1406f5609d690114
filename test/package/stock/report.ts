/** What `roundTrip` must give. */
export const GOOD_REPORT = {
  sent: [{ offset: "0" }, { offset: "1" }],
  handled: ["a 1 t", "a 2 t"],
  committed: [{ offset: "2" }],
};
