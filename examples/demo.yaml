name: pottery studio
domains:
  workshop:
    description: Book a pottery workshop
    slots:
      technique: {type: choice, values: [wheel throwing, hand building, glazing], required: true}
      date: {type: date, description: day of the workshop, required: true}
      time: {type: time, description: start time, required: true}
      teacher: {description: who teaches the workshop, entity: true}
      people: {type: integer, description: number of people, min: 1, max: 8, required: true}
      extras: {type: choice, multiple: true, values: [aprons, firing, tea, gift box], description: optional extras}
      parking: {type: boolean, description: needs a parking space}
