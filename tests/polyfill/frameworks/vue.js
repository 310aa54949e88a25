import { createApp } from "vue/dist/vue.esm-browser.prod.js";

createApp({
  data: () => ({
    ...{ guest: "", note: "", seats: "1", floor: "1" },
    ...{ days: [], catering: true, layout: "rows", extras: ["phone"] },
  }),
  template: `
    <form toolname="book" tooldescription="Book a room" toolautosubmit
        @submit.prevent="$event.respondWith({...$data, seats: String(seats)})">
      <input name="guest" v-model="guest">
      <textarea name="note" v-model.lazy="note"></textarea>
      <input name="seats" type="number" v-model="seats">
      <select name="floor" v-model="floor"><option>1</option><option>2</option></select>
      <select name="days" multiple v-model="days">
        <option v-for="day in ['mon', 'tue', 'wed']">{{ day }}</option>
      </select>
      <input name="catering" type="checkbox" v-model="catering">
      <input v-for="each in ['rows', 'circle']" name="layout" type="radio" :value="each" v-model="layout">
      <input v-for="each in ['screen', 'board', 'phone']" name="extras" type="checkbox" :value="each" v-model="extras">
    </form>`,
}).mount("main");
