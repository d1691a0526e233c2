# The five domains and 30 slots on which MultiWOZ is scored. Labels are the names in the paper's prompts.
# MultiWOZ records a name that the user accepts, but not an accepted time or attribute: only names are offerable.
name: multiwoz
description: Asking anything about an offered place accepts it. Seeking a "hotel" with some feature means that type.
domains:
  attraction:
    description: places to visit
    slots:
      name: {label: full_name, description: name of the attraction, entity: true, examples: [riverside gallery]}
      type:
        label: attraction_type
        type: choice
        description: kind of attraction
        values: [architecture, boat, cinema, college, concert hall, entertainment, multiple sports, museum,
                 nightclub, park, swimming pool, theatre]
        aliases:
          boat: [boating]
          multiple sports: [sports]
          nightclub: [club]
          swimming pool: [pool, swimming]
          theatre: [theater]
        entity: true
        offerable: false
      area: &area
        label: direction
        type: choice
        description: part of town
        values: [centre, north, south, east, west]
        aliases: {centre: [center, central, city centre, town centre, downtown]}
        offerable: false
  hotel:
    label: lodging
    description: places to stay
    slots:
      name: {label: full_name, description: name of the hotel or guest house, entity: true, examples: [elm lodge]}
      type:
        label: lodging_type
        type: choice
        description: kind of lodging; hotel only if meant as opposed to a guest house
        values: [guest house, hotel]
        aliases: {guest house: [bed and breakfast, b&b]}
        entity: true
        offerable: false
      area: *area
      pricerange: &pricerange
        label: price_range
        type: choice
        description: price range
        values: [cheap, moderate, expensive]
        aliases:
          cheap: [inexpensive, budget]
          moderate: [moderately priced, moderately, mid-range]
          expensive: [upscale, high-end]
        offerable: false
      stars: {label: num_stars, type: integer, description: star rating, min: 0, max: 5, offerable: false}
      # The data set counts a question about either of these as a wish for it.
      parking: &amenity
        type: boolean
        description: wants free parking, or asks if a place has it
        aliases: {"yes": [free]}
        offerable: false
      internet: {<<: *amenity, description: "wants free wifi, or asks if a place has it"}
      day: &day
        label: week_day
        type: choice
        description: day of the booking
        values: [monday, tuesday, wednesday, thursday, friday, saturday, sunday]
        required: true
        offerable: false
      people: &people
        {label: num_people, type: integer, description: number of people, min: 1, required: true, offerable: false}
      stay: {label: num_duration, type: integer, description: number of nights, min: 1, required: true, offerable: false}
  restaurant:
    description: places to eat
    slots:
      name: {label: full_name, description: name of the restaurant, entity: true, examples: [copper pot]}
      food: {label: cuisine, description: kind of food, entity: true, offerable: false, examples: [lebanese]}
      area: *area
      pricerange: *pricerange
      day: *day
      people: *people
      # With a minimum of midnight, "5:15" is read on the 24-hour clock, as the data set means it.
      time: {label: clock_book, type: time, description: time of the booking, min: "00:00", required: true, offerable: false}
  taxi:
    description: taxi rides within town
    slots:
      departure: {description: place of pick-up, entity: true, required: true, offerable: false, examples: [elm lodge]}
      destination: {description: place of drop-off, entity: true, required: true, offerable: false, examples: [copper pot]}
      leaveat: &leaveat {label: clock_leave_at, type: time, description: time to leave at or after, min: "00:00", offerable: false}
      arriveby: &arriveby {label: clock_arrive_by, type: time, description: time to arrive by, min: "00:00", offerable: false}
  train:
    description: train journeys
    slots:
      departure: {description: station to leave from, entity: true, required: true, offerable: false, examples: [york]}
      destination: {description: station to go to, entity: true, required: true, offerable: false, examples: [bath]}
      day: {<<: *day, description: day of travel}
      people: {<<: *people, description: number of tickets, required: false}
      leaveat: *leaveat
      arriveby: *arriveby
